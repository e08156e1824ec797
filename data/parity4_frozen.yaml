# 4-parity with x0 frozen (Figure 4, right, which varies the dimension)
class_path: SeenDomainDataModule
init_args:
  dimension: 15
  target: parity(0..3)
  seen: x0 == 1
