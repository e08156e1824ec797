# An LSTM learns parity on lengths 1 to 40, and is right at length 500
#
# For a model that is not: --model.cell linear
data:
  class_path: LengthDataModule
  init_args:
    target: parity
    train_lengths: 1..40
    test_lengths: [50, 64, 100, 128, 200, 256, 400, 500]
    train_size: 512  # of each length, in each epoch
    resample: true
    batch_size: 128
model:
  class_path: Recurrent
  init_args:
    cell: lstm
    width: 32
optimizer:
  class_path: Adam
  init_args:
    lr: 0.003
trainer:
  max_epochs: 25
  gradient_clip_val: 1
