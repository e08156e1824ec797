"""Explaining a function by further queries: its largest terms, and the theory that predicts it."""
