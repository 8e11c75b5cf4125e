"""`superresolve`: one finer image from shifted frames, with no parameters.

Start at `superresolve.py`, which has three steps. docs/superresolve.md describes the method.

1. `survey` finds shifts, exposures, outliers and noise, by `correlation`, `consensus`, `motion`,
   `exposure`, `outliers` and `likelihood` (with `patches`, `spectrum` and `noise`).
2. `blur` decides on the lens blur.
3. `tiles` finds the image, by `solver` (with `plan`, `camera` and `prior`).

`stack` holds the types that the steps pass on. NA is Numnonda & Andrews.
"""
