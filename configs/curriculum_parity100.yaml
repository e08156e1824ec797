# The Degree-Curriculum learns the parity of 100 bits from queries, at every Hamming weight
#
# Each epoch asks for the labels of fresh points from the stage's ball. Half of them have a uniform weight, since the
# others lie at the ball's rim. With --curriculum.leap 100 it has the same draws and no curriculum, and stays at chance.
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
    lr: 0.004
    weight_decay: 0.00004
    covariance_every: 8
curriculum:
  leap: 1
  access: query
  shell_share: 0.5
  threshold: 0.05
  final_threshold: 0.2
  patience: 100
  window: 20
  cooldown: 8500
  measure_every: 5
coefficients:
  every_n_epochs: 100
trainer:
  check_val_every_n_epoch: 100
  max_steps: 40000
