seed_everything: 0
run_dir: null
init_from: null
data:
  class_path: gotu_pl.SeenDomainDataModule
  init_args:
    dimension: 4
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    unseen: null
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
    classes: null
    seen_share: null
    share_seed: 0
model:
  class_path: gotu_pl.MLP
  init_args:
    widths:
    - 6
    activation: relu
    symmetry:
      group: cyclic
      weight: 0.01
      samples: 256
    lr_interval: null
    loss: square
    regularizer: null
    init_scale: 1.0
    initializer: null
optimizer:
  class_path: torch.optim.Adam
  init_args:
    lr: 0.003
    betas:
    - 0.9
    - 0.999
    eps: 1.0e-08
    weight_decay: 0.0
    amsgrad: false
    foreach: null
    maximize: false
    capturable: false
    differentiable: false
    fused: null
    decoupled_weight_decay: false
lr_scheduler: null
curriculum:
  class_path: gotu_pl.DegreeCurriculum
  init_args:
    leap: 1
    radii: null
    stages: null
    threshold: 0.001
    final_threshold: null
    access: random
    max_epochs_per_stage: 3
    monitor: null
    window: null
    cooldown: 0
coefficients:
  class_path: gotu_pl.WalshCoefficients
  init_args:
    terms: null
    every_n_epochs: 1
    every_n_steps: null
spectrum:
  class_path: gotu_pl.Spectrum
  init_args:
    every_n_epochs: 10
    every_n_steps: null
frequencies: null
rivals: null
landscape: null
readout: null
stop_at_loss: null
wandb:
  mode: disabled
  project: gotu
  entity: null
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: 4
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
