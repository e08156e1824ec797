"""LightningModules, one file an architecture."""
