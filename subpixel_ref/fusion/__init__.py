"""`superresolve`: one finer image from shifted frames, with no parameters."""
