# f1 of section 4: three products of two bits, seen where x0*x1*x2 = 1
class_path: SeenDomainDataModule
init_args:
  dimension: 15
  target: x0*x1 - 1.25*x1*x2 + 1.5*x2*x0
  unseen: x0*x1*x2 == -1
