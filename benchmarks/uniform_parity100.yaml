# 100 bits from uniform draws of each ball alone, which whole_parity.py compares curriculum_parity100.yaml with.
# It learns only the weights that such draws reach.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 100
    target: parity
    train_size: 25600
    resample: true
    batch_size: 512
model:
  class_path: MLP
  init_args:
    widths: [128, 128, 128, 64]
optimizer:
  class_path: SOAP
  init_args:
    lr: 0.003
    weight_decay: 0.0003
curriculum:
  # All but 2 in 100,000 points have a weight from 28 to 70. The whole cube is added as the last stage.
  radii: [28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49,
          50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70]
  access: query
  threshold: 0.05
  window: 20
  cooldown: 2000
coefficients:
  every_n_epochs: 200
trainer:
  check_val_every_n_epoch: 200
  max_steps: 30000
