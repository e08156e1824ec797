# The linear target of Figure 11 with x0 frozen, for Theorem 15 and Remark 21
class_path: SeenDomainDataModule
init_args:
  dimension: 13
  target: >-
    1 + x0 + 1.125*x1 + 1.25*x2 + 1.375*x3 + 1.5*x4 + 1.625*x5 + 1.75*x6
    + 1.875*x7 + 2*x8 + 2.125*x9 + 2.25*x10 + 2.375*x11 + 2.5*x12
  seen: x0 == 1
