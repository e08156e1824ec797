"""From files and overrides to one checked config, and the objects that it names."""
