# A small Transformer on f2: it leaks more than the paper's, and trains in seconds
#
# configs/transformer_laptop.yaml leaks less. The paper's has 12 layers of width 256: see configs/transformer.yaml.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 256
model:
  class_path: Transformer
  init_args:
    width: 64
    depth: 2
    heads: 4
    head_width: 16
    mlp_width: 64
optimizer:
  class_path: Adam
  init_args:
    lr: 0.0001  # paper: 0.00001, for a network that is over a hundred times larger
    weight_decay: 0.001  # as in the authors' runs; the paper's text does not mention it
stop_at_loss: 0.0001
trainer:
  max_epochs: 10  # paper: 20 to 80
