"""Reading a user's table as a task, in three steps.

1. `cells.py` turns the file's bytes into a DataFrame.
2. `roles.py` settles which columns hold the inputs, the labels, and the marks of a split.
3. `letters.py` turns the inputs' cells into letters at sites.

`reading.py` takes the steps in turn and makes the task. Where a table has several readings, a step raises a `Question`.
The outcome is kept as a `Layout`, by which `matching.py` reads another table for a model that is already trained.
"""
