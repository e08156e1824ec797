# The paper's random features on f2, by SGD: close to the min-degree interpolator (Figure 1)
#
# With infinitely many features, the leakage at this dimension is 0.076.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 256
model:
  class_path: RandomFeatures
  init_args:
    width: 8192
    activation: relu
optimizer:
  class_path: SGD
  init_args:
    lr: 0.00001
trainer:
  max_epochs: 40
