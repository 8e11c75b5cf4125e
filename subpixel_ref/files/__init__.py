"""Images in (`read`), exports and pictures out (`export`), and the result file."""
