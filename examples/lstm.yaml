# The LSTM of lstm.py on f2 in 10 bits. A module beside the config is found from any folder.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 10
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 64
model:
  class_path: lstm.LSTM
  init_args:
    width: 32
    depth: 1
optimizer:
  class_path: Adam
  init_args:
    lr: 0.01
stop_at_loss: 0.001
trainer:
  max_epochs: 200
