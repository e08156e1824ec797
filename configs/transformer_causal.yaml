# A causal Transformer without positions loses the min-degree bias when x0 is frozen (Table 1, first row)
#
# For the second row, where the bias is back, add --data.seen "x1 == 1".
# The network is that of configs/transformer_small.yaml; the paper's has 12 layers of width 256.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 16
    target: x0*x1
    seen: x0 == 1
    batch_size: 256
model:
  class_path: Transformer
  init_args:
    width: 64
    depth: 2
    heads: 4
    head_width: 16
    mlp_width: 64
    causal: true
    positions: false
optimizer:
  class_path: Adam
  init_args:
    lr: 0.0003  # the paper gives no settings for this table
    weight_decay: 0.001
stop_at_loss: 0.0001
trainer:
  max_epochs: 8
