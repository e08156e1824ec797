# 15-parity, seen up to 8 minus signs (Figure 2, which has radii 6 to 10)
class_path: HammingBallDataModule
init_args:
  dimension: 15
  target: parity
  radius: 8
