# x0*x1 on Gaussian inputs, seen where x0 or x1 is 1
class_path: RealDataModule
init_args:
  dimension: 15
  target: x0*x1
  seen: (x0 - 1)*(x1 - 1) == 0
  train_size: 65536
