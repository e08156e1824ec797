# f2 of section 4: x0*x1, with (-1, -1) unseen
class_path: SeenDomainDataModule
init_args:
  dimension: 15
  target: x0*x1
  unseen: (x0, x1) == (-1, -1)
