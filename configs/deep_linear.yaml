# A deep linear network from a small scale: the last layer learns the bias (Figure 11)
#
# The figure varies --model.init_scale. Each layer's share of the bias is logged as bias/layer1 to bias/layer4.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 13
    target: >-
      1 + x0 + 1.125*x1 + 1.25*x2 + 1.375*x3 + 1.5*x4 + 1.625*x5 + 1.75*x6
      + 1.875*x7 + 2*x8 + 2.125*x9 + 2.25*x10 + 2.375*x11 + 2.5*x12
    batch_size: 256
model:
  class_path: DeepLinear
  init_args:
    depth: 4
    width: 256
    init_scale: 0.25
optimizer:
  class_path: SGD
  init_args:
    lr: 0.0001
stop_at_loss: 0.0001
coefficients:
  terms: [1, x0, x1, x12]
  every_n_epochs: 5
trainer:
  check_val_every_n_epoch: 5
  max_epochs: 2000
