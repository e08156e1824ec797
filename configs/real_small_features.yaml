# Small random features on Gaussian inputs keep the min-degree bias (the poster's second table)
#
# For the table's other rows, set model.activation and trainer.max_steps (the iterations) to:
#   relu 1000; shifted_relu 50; sigmoid 100; softplus 100
data:
  class_path: RealDataModule
  init_args:
    dimension: 15
    target: 1
    seen: x0 == 1
    train_size: 65536
model:
  class_path: RandomFeatures
  init_args:
    width: 1024
    activation: (1+x)^2 / 4
    normalize: true
    feature_scale: 0.03
    solver: line_search
    steps_per_epoch: 500
# An evaluation costs as much as thousands of iterations.
coefficients:
  terms: [1, x0]
  every_n_epochs: 20
trainer:
  check_val_every_n_epoch: 20
  max_steps: 100  # the stop matters: run to convergence, the constant's coefficient falls to about 0.96
