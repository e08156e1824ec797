# The poster's Transformer task: x0*x1 on {-1, 0, 1}^15, seen where x0 or x1 is 1, from fresh points
class_path: RealDataModule
init_args:
  dimension: 15
  target: x0*x1
  alphabet: [-1, 0, 1]
  seen: (x0 - 1)*(x1 - 1) == 0
  train_size: 32768
  resample: true
