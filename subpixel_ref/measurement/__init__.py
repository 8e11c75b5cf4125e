"""`measure`: outlines and sizes from the continuous model GJ97 (2.3). Start at measure.py.

The model:  outlines, optics, sensor, scene
The start:  survey, detection, drawing, starting, significance, topology
One step:   likelihood, bending, priors, banded, posterior; levels, pooling, background, noise
The whole:  fitting, uncertainty, sizes, report, result
"""
