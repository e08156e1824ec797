# The network and samples of curriculum_parity30_adam.yaml with no curriculum: it stays at chance
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 30
    target: parity
    train_size: 100000
    batch_size: 256
model:
  class_path: MLP
  init_args:
    widths: [128, 128, 128, 64]
optimizer:
  class_path: Adam
  init_args:
    lr: 0.001
    weight_decay: 0.001
trainer:
  max_steps: 36000  # the curriculum takes 12,000 to 32,000, by seed
