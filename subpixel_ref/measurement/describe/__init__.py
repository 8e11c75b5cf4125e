"""Their numbers, and how far those can be trusted."""
