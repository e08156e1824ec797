# A measured fitness landscape: add --data.path FILE, and --data.split COLUMN or --data.radius R
#
# It scores an MLP and three ridge regressions on the held-out rows, and maps the MLP's interactions (docs/reference/tables.md).
data:
  class_path: TableDataModule
  init_args:
    batch_size: 64
    eval_size: 2048  # every row is scored in any case; this is for the variants that are not in the table
model:
  class_path: StandardizedMLP
  init_args:
    widths: [256, 64]
    floor: true  # broken variants score alike, and lowest. Set it to false where low labels are the good ones
    lr_interval: step
optimizer:
  class_path: Adam
  init_args:
    lr: 0.002
    weight_decay: 0.003
lr_scheduler:
  class_path: CosineAnnealingLR
  init_args:
    T_max: 2000  # change it together with max_steps
rivals: [ridge, pairwise, "ridge:ntk"]
landscape: true
coefficients: null
# An epoch of a small table is one step, so the pace of measuring is given in steps.
trainer:
  max_steps: 2000
  val_check_interval: 500
  check_val_every_n_epoch: null
