"""The stages and the mean field updates on arrays: the same answers, fast."""
