# The Degree-Curriculum learns the parity of 30 bits from uniform samples, in seconds
#
# With --curriculum null it stays at chance. curriculum_parity30_adam.yaml is the paper's slower recipe, from which this
# differs in the window, the optimizer and the cool-down.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 30
    target: parity
    train_size: 100000
    batch_size: 512
model:
  class_path: MLP
  init_args:
    widths: [96, 64, 64, 32]
optimizer:
  class_path: SOAP
  init_args:
    lr: 0.005
    weight_decay: 0.0002
curriculum:
  leap: 1
  threshold: 0.03
  window: 20
  cooldown: 1000
# The first stages have one step an epoch, so measuring every epoch would cost more than the training.
# The end of each stage is measured in any case.
coefficients:
  every_n_epochs: 200
trainer:
  check_val_every_n_epoch: 200
  max_steps: 40000
