# Theorem 11 directly: the fit of least norm, with the polynomial features of Figure 7
#
# The paper trains by SGD, which tends to this solution. With --model.activation relu, the terms of degree 3 and 4 tie.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1*x2 + x0*x3*x4*x5
    seen: x0 == 1
model:
  class_path: RandomFeatures
  init_args:
    width: 8192
    activation: (1+x)^6 / 1000
    solver: min_norm
