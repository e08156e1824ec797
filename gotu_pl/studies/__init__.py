"""A grid of runs over seeds, with its figures and claims: reading, running and reporting it."""
