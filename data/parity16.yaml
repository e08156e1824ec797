# 16-parity from 5,000 uniform samples (Figure 3, left)
class_path: SeenDomainDataModule
init_args:
  dimension: 16
  target: parity
  train_size: 5000
