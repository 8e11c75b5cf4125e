"""A Markov chain on all of Ω, one update at a time. It is ours, and goes beyond Algorithm 1.

GJ97 §3.1.1 asks for re-routing and for draws from (2.5), and does neither. See spec/posterior.md.
"""
