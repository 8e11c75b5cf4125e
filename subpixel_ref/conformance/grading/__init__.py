"""Judge a program by its outlines alone: `challenge` sets records, and `grade` marks the answers."""
