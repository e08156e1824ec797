# 2-parity in 16 bits with x0 frozen (Table 1, first row)
class_path: SeenDomainDataModule
init_args:
  dimension: 16
  target: x0*x1
  seen: x0 == 1
