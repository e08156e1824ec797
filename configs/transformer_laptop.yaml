# A Transformer that learns nearly the min-degree interpolator of f2, in seconds (Figure 1)
#
# It has one wide layer with many heads, and small batches at a low rate. With few heads the leakage is twice as large,
# and varies much more between seeds. For f1, add --data data/f1.yaml --data.eval_size 1024.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 32
    eval_size: 1024  # every point would take longer than the training
model:
  class_path: Transformer
  init_args:
    width: 256
    depth: 1
    heads: 20
    head_width: 64
    mlp_width: 1024
optimizer:
  class_path: Adam
  init_args:
    lr: 0.00005
    weight_decay: 0.001
stop_at_loss: 0.003
coefficients:
  every_n_epochs: 2
trainer:
  limit_train_batches: 16  # the loss is checked after each epoch
  check_val_every_n_epoch: 2
  max_epochs: 60
