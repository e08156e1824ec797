# The poster's tables: the constant 1 on Gaussian inputs, seen where x0 = 1
class_path: RealDataModule
init_args:
  dimension: 15
  target: 1
  seen: x0 == 1
  train_size: 65536
