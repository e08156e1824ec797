"""LightningDataModules and batching."""
