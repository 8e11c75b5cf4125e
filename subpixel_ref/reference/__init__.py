"""`restore` and `mean_field`: the two papers, from arrays to results."""
