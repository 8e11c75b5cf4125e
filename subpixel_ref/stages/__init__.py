"""Gavin & Jennison §3: the four stages, one update at a time. Normative.

GJ97 is that paper. D1, D2... are our own decisions, which spec/decisions.md lists.
"""
