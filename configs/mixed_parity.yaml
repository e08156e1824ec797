# A two-step curriculum learns a 5-parity in 100 bits from a mixture of sparse and uniform inputs (section 6)
#
# With --curriculum null, the same samples come unordered.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 100
    target: parity(0..4)
    bias: 0.96  # a sparse input has two -1s on average
    biased_share: 0.01
    train_size: 12800
    resample: true  # fresh samples, so the training loss cannot fall by memorising
    batch_size: 128
    eval_size: 4096
model:
  class_path: MLP
  init_args:
    widths: [128, 128, 64]
optimizer:
  class_path: Adam
  init_args:
    lr: 0.001
curriculum:
  radii: [25]  # between the weights of sparse and of uniform inputs: first the sparse ones, then all
  threshold: 0.05
stop_at_loss: 0.05
coefficients:
  every_n_epochs: 5
trainer:
  check_val_every_n_epoch: 5
  max_epochs: 300
