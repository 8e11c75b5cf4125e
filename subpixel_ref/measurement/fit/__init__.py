"""Where exactly their outlines lie."""
