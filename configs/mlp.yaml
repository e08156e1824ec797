# The paper's MLP on f2: it learns a leaky min-degree interpolator (Figure 5)
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 64
model:
  class_path: MLP
  init_args:
    widths: [512, 1024, 512, 64]
optimizer:
  class_path: SGD
  init_args:
    lr: 0.003
# The paper trains for a fixed 40 to 100 epochs. After the first few the leakage only creeps, so this stops early.
stop_at_loss: 0.003
trainer:
  max_epochs: 50
