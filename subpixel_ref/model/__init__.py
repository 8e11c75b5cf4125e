"""Gavin & Jennison §2: the images of Ω1, Ω2 and Ω, the blur and the energy. Normative."""
