"""Which objects are there."""
