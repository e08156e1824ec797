seed_everything: 0
run_dir: null
data:
  class_path: gotu_pl.TableDataModule
  init_args:
    path: shifted.txt
    label: fitness
    true_is: 1
    bit_labels: null
    inputs: seq
    reference: null
    repeats: refuse
    seen: null
    unseen: null
    radius: null
    train_size: null
    resample: false
    batch_size: 4
    eval_size: null
    seed: null
    bias: 0.0
    biased_share: 1.0
    label_noise: 0.0
    label_flips: 0.0
    auxiliary: null
    augment: null
model:
  class_path: gotu_pl.MLP
  init_args:
    widths:
    - 4
    symmetry: null
    lr_interval: null
    loss: square
    regularizer: null
    init_scale: 1.0
    initializer: null
optimizer:
  class_path: torch.optim.SGD
  init_args:
    lr: 0.05
    momentum: 0.0
    dampening: 0.0
    weight_decay: 0.0
    nesterov: false
    maximize: false
    foreach: null
    differentiable: false
    fused: null
lr_scheduler: null
curriculum: null
coefficients:
  class_path: gotu_pl.WalshCoefficients
  init_args:
    terms: null
    every_n_epochs: 1
spectrum: null
rivals: null
stop_at_loss: null
wandb:
  mode: disabled
  project: null
  entity: null
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: 64-true
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: 2
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: null
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
