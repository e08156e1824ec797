# Grokking: a + b mod 47 from a random half. The MLP fits that half at once, and gets the other right much later
#
# For a network that never does: --optimizer.weight_decay 0
data:
  class_path: CategoricalDataModule
  init_args:
    dimension: 2
    letters: 47
    target: (x0 + x1) % 47
    classes: 47
    seen_share: 0.5
    batch_size: 2209  # the whole domain, so an epoch is one step on any seen set
model:
  class_path: MLP
  init_args:
    widths: [256]
    loss: cross_entropy
optimizer:
  class_path: AdamW
  init_args:
    lr: 0.01
    betas: [0.9, 0.98]
    weight_decay: 1
coefficients: null
frequencies:
  every_n_steps: 25
trainer:
  max_steps: 1500
  check_val_every_n_epoch: 25
