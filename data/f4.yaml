# f4 of Figure 10: the majority of 3 bits out of 40, with (-1, -1) unseen
class_path: SeenDomainDataModule
init_args:
  dimension: 40
  target: majority(0..2)
  unseen: (x0, x1) == (-1, -1)
  train_size: 32768
