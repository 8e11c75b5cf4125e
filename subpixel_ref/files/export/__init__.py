"""Results in the forms that people look at and other programs open. Start at `exports`."""
