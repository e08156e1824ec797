"""Callbacks that measure and steer training. Each works in a plain `Trainer`."""
