# A search by W&B's agents: `wandb sweep examples/wandb_sweep.yaml`, then `wandb agent ID` on each machine
name: leakage on f2
method: random
run_cap: 20
metric: {name: leakage, goal: minimize}
parameters:
  optimizer.init_args.lr: {distribution: log_uniform_values, min: 0.001, max: 0.1}
  model.init_args.widths: {values: [[64, 64], [256, 256, 64]]}
  seed_everything: {values: [0, 1, 2]}
command: ["${env}", gotu, fit, --config, configs/mlp.yaml, "${args}"]
