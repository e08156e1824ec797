# The Degree-Curriculum learns the parity of 100 bits from queries, at every Hamming weight
#
# Each epoch asks for the labels of fresh points from the stage's ball. Their weights are uniform up to the radius,
# since uniform points would lie at the rim. With --curriculum.leap 100 it has no curriculum, and stays at chance.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 100
    target: parity
    train_size: 10240
    resample: true
    batch_size: 256
    weight_draws: 1024
model:
  class_path: MLP
  init_args:
    widths: [24, 64, 64, 64, 64, 64, 32]
optimizer:
  class_path: SOAP
  init_args:
    lr: 0.003
    weight_decay: 0.00003
    base_fan_in: 64
    covariance_every: 8
curriculum:
  leap: 1
  access: query
  shell_share: 1
  threshold: 0.1
  final_threshold: 0.3
  patience: 70
  window: 20
  cooldown: 9000
  measure_every: 5
coefficients:
  every_n_epochs: 100
trainer:
  check_val_every_n_epoch: 100
  max_steps: 40000
