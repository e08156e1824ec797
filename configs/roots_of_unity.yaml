# Complex random features on the cube roots of unity learn nearly the min-degree interpolator, x1
#
# At infinite width, the coefficient of x0*x1 is 1/(d + 2).
data:
  class_path: RootsOfUnityDataModule
  init_args:
    dimension: 15
    target: x0*x1
    order: 3
    seen: x0 == 1
    train_size: 2048  # the features are quadratic, so a few hundred points already fix the fit
model:
  class_path: ComplexRandomFeatures
  init_args:
    width: 2048
    activation: (1+x)^2
    solver: min_norm
