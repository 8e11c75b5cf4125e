"""`measure`: outlines and sizes from the continuous model GJ97 (2.3). Start at measure.py.

The model:  outlines, optics, sensor, territory, scene
The start:  survey, crowding, detection, drawing, starting, significance, topology
One step:   likelihood, groups, bending, priors, banded, posterior
            levels, pooling, background, noise
The whole:  fitting, uncertainty, sizes, report, result
"""
