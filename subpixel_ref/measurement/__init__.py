"""`measure`: outlines and sizes from the continuous model GJ97 (2.3). Start at `measure.py`.

1. `find` says which objects there are. Start at `starts.py`.
2. `fit` says where exactly their outlines lie. Start at `fitting.py`; the model is `scene.py`.
3. `describe` gives their numbers, error bars and notes. Start at `report.py`.

Before all three, `orientation.py` turns the record, and `packing.py` leaves out its empty ground.
docs/measure-method.md describes the method.
"""
