# The paper's recipe for the parity of 30 bits: Adam, and stages that end with an epoch (Figure 3, right)
#
# configs/no_curriculum_parity30.yaml is the same run without it, and stays at chance.
# The paper gives the leap and the threshold for 30 bits; its other settings below are those for 16 bits.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 30
    target: parity
    train_size: 100000
    batch_size: 256  # paper: 64. A step of this small network costs hardly more at 256.
model:
  class_path: MLP
  init_args:
    widths: [128, 128, 128, 64]  # paper: 512, 1024, 512, 64, which has 27 times the weights to train on a CPU
optimizer:
  class_path: Adam
  init_args:
    lr: 0.001  # paper: 0.0001, with which each stage takes many more steps
    weight_decay: 0.001  # as in the authors' runs; the paper's text does not mention it
curriculum:
  leap: 1
  threshold: 0.01  # paper: 0.001. Weight decay holds the loss near that value, so stages would barely end.
# The first stages have one step an epoch, so measuring every epoch would cost more than the training.
# The end of each stage is measured in any case.
coefficients:
  every_n_epochs: 50
trainer:
  check_val_every_n_epoch: 50
  max_epochs: 5000
