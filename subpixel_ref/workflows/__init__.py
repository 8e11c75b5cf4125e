"""What the commands do with files: batches, and the output folder."""
