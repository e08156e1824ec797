# The paper's mean-field network on f2: it learns a leaky min-degree interpolator (Figure 5)
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 64
model:
  class_path: MeanField
  init_args:
    width: 65536
optimizer:
  class_path: SGD
  init_args:
    lr: 1000
trainer:
  max_epochs: 10  # paper: 40 to 100. The coefficients have settled after the first few.
