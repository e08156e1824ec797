# f3 with the symmetries that its training data shows: the unseen is learnt too (section 9)
#
# The paper regularizes its Transformer with all permutations, which f3 does not have. For that group on this network:
#   --model.symmetry.group permutations --model.symmetry.weight 0.01
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: cyclic(x0*x1*x2)
    unseen: (x0, x1, x2) == (-1, -1, -1)
    batch_size: 256
model:
  class_path: MLP
  init_args:
    widths: [256, 256, 64]
    symmetry:
      group: auto
      weight: 0.1
      samples: 256
optimizer:
  class_path: Adam
  init_args:
    lr: 0.001
trainer:
  max_epochs: 25
