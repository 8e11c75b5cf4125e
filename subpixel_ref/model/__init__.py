"""Gavin & Jennison §2: the images of Ω1, Ω2 and Ω, the blur and the energy. Normative.

GJ97 is that paper. D1, D2... are our own decisions, which spec/decisions.md lists.
"""
