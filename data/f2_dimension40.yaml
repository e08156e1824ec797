# f2 in 40 bits, from a sample (Figure 9)
class_path: SeenDomainDataModule
init_args:
  dimension: 40
  target: x0*x1
  unseen: (x0, x1) == (-1, -1)
  train_size: 32768
