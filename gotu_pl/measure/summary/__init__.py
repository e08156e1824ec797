"""The summary of a measurement or a run: its fields, and how they are filled."""
