"""Fitting a model that is linear in its weights, with no backward pass."""
