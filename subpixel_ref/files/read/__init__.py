"""Images in. Start at `reading`."""
