# A small Transformer on x0*x1 over {-1, 0, 1}^15, seen where x0 or x1 is 1 (the poster's last experiment)
#
# The poster's has 12 layers and 6 heads of size 64. After 2 million steps it is near min(x0, x1), whose coefficients
# are ±1/2 for all terms below but the constant. This short run stays nearer the interpolator, x0 + x1 - 1.
data:
  class_path: RealDataModule
  init_args:
    dimension: 15
    target: x0*x1
    alphabet: [-1, 0, 1]
    seen: (x0 - 1)*(x1 - 1) == 0
    train_size: 25600
    resample: true
    batch_size: 256
    eval_size: 4096
model:
  class_path: Transformer
  init_args:
    width: 64
    depth: 2
    heads: 4
    head_width: 16
    mlp_width: 64
optimizer:
  class_path: AdamW
  init_args:
    lr: 0.0001
    weight_decay: 0
coefficients:
  terms: [1, x0, x1, x0^2, x0*x1, x1^2, x0^2*x1^2]
trainer:
  max_epochs: 12
