"""The run folder, its files and its figures. Nothing here loads Lightning."""
