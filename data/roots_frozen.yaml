# The poster's complex task: x0*x1 on the cube roots of unity, seen where x0 = 1
class_path: RootsOfUnityDataModule
init_args:
  dimension: 15
  target: x0*x1
  order: 3
  seen: x0 == 1
  train_size: 16384
