"""Checks in rational and arbitrary-precision arithmetic, and enumeration of tiny problems."""
