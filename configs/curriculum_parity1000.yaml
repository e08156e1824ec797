# The Degree-Curriculum learns the parity of 1000 bits, at every Hamming weight
#
# The network folds one signed count of the bits into a zigzag, whose teeth the depth supplies. The first layer must
# be precise, so it is narrow, moves slowly (base_fan_in), and gets a long cool-down.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 1000
    target: parity
    train_size: 5120
    resample: true
    batch_size: 256
    weight_draws: 1024
model:
  class_path: MLP
  init_args:
    widths: [16, 64, 64, 64, 64, 64, 32]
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
  patience: 150
  window: 20
  cooldown: 70000
  measure_every: 50
coefficients:
  every_n_epochs: 500
trainer:
  check_val_every_n_epoch: 500
  max_steps: 250000
