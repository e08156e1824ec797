# The Degree-Curriculum learns the parity of 300 bits from queries, at every Hamming weight
#
# It differs from curriculum_parity100.yaml in a slower first layer, less decay, more patience and a longer cool-down.
# With --curriculum.leap 300 it stays at chance.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 300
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
    weight_decay: 0.00001
    base_fan_in: 48
    covariance_every: 8
curriculum:
  leap: 1
  access: query
  shell_share: 1
  threshold: 0.1
  final_threshold: 0.5
  patience: 200
  window: 20
  cooldown: 34000
  measure_every: 15
coefficients:
  every_n_epochs: 200
trainer:
  check_val_every_n_epoch: 200
  max_steps: 100000
