"""`superresolve`: one finer image from shifted frames, with no parameters.

Start at `superresolve.py`, which has three steps. docs/superresolve.md describes the method.

1. `register` finds shifts, exposures, outliers and noise.
2. `blur` decides on the lens blur.
3. `solve` finds the image.

`stack` holds the types that the steps pass on. NA is Numnonda & Andrews.
"""
