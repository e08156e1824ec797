"""Figures: those of a run and those of a study, in one style."""
