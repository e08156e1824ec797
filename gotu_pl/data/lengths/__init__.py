"""Data of several lengths."""
