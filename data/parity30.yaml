# 30-parity from 100,000 uniform samples (Figure 3, right)
class_path: SeenDomainDataModule
init_args:
  dimension: 30
  target: parity
  train_size: 100000
