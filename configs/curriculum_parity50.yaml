# The Degree-Curriculum learns the parity of 50 bits from uniform samples
#
# With --curriculum null it stays at chance.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 50
    target: parity
    train_size: 500000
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
  leap: 1
  threshold: 0.04
  window: 20
  cooldown: 1000
coefficients:
  every_n_epochs: 200
trainer:
  check_val_every_n_epoch: 200
  max_steps: 20000
