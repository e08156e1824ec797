"""From a config to a finished run: the LightningCLI subclass, loggers and display."""
