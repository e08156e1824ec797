# f3 of section 4: the cyclic sum of x0*x1*x2, with (-1, -1, -1) unseen
class_path: SeenDomainDataModule
init_args:
  dimension: 15
  target: cyclic(x0*x1*x2)
  unseen: (x0, x1, x2) == (-1, -1, -1)
