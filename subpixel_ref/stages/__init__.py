"""Gavin & Jennison §3: the four stages, one update at a time. Normative."""
