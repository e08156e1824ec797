# Terms of degree 3 and 4 with x0 frozen, which tell activations apart (Figure 7)
class_path: SeenDomainDataModule
init_args:
  dimension: 15
  target: x0*x1*x2 + x0*x3*x4*x5
  seen: x0 == 1
