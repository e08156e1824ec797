"""`trainer.strategy: graphed`: a whole training step, replayed as a CUDA graph."""
