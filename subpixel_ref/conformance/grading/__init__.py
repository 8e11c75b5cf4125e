"""Judge a program by its outlines alone: `challenge` sets questions, and `grade` marks them."""
