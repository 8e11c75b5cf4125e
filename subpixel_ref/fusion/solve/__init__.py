"""The finer image, given the registration. Start at `tiles`."""
