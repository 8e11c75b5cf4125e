"""`superresolve`: one finer image from several frames, with no parameters.

Start at `superresolve.py`, which has three steps. docs/superresolve.md describes the method.

1. `register` finds each frame's motion, exposure and focus, the noise and the outliers.
2. `blur` decides on the lens blur, and whether the model fits at all.
3. `solve` finds the image.

The steps pass on `Findings` and a `Stack`, and `planes` shares their frames among the cores.
NA is Numnonda & Andrews.
"""
