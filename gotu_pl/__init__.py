"""Generalization on the unseen: tasks, models, callbacks and exact theory."""
