"""Callbacks that measure and steer training. Each works with any LightningModule, in a plain `Trainer`."""
