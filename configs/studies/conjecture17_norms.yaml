# Conjecture 17's norms, against the depth, the initial scale and the speed γ of the first layer's bias
title: "Conjecture 17: the layers' norms"
covers: [Conjecture 17, Theorem 18]
about: >-
  The target of Figure 11, whose slope has the norm 6.53. From a vanishing scale the L layers stay balanced, so each
  weight's norm tends to 6.53^(1/L), and the conjecture has ‖b_1‖ vanish for any γ. Theorem 18 proves that for two
  layers, from a start whose second layer is the larger. These runs start from PyTorch's default, where it is not.
base: configs/deep_linear.yaml
set:
  data: {train_size: 1024, batch_size: 32}
  model.width: 32
  optimizer.lr: 0.004
  coefficients.every_n_epochs: 1000
  trainer: {check_val_every_n_epoch: 1000, max_epochs: 500}
grid:
  model.depth: [2, 3, 4]
  model.bias_speed: [0.5, 2]
  model.init_scale: [0.0625, 0.25, 1]
converged_only: true
seeds: 6
scales:
  laptop:
    first_look: 3
    special_cases:
      - {where: {model.depth: 2}, seeds: 12}
  paper:
    seeds: 10
    set: {data: {train_size: null, batch_size: 256}, model.width: 256, optimizer.lr: 0.0001, trainer.max_epochs: 20000}
figure:
  - y: diagnostics.bias_norm/layer1
    x: model.init_scale
    columns: model.depth
    yscale: log
    sharey: true
    xlabel: initial scale
    ylabel: norm of the first layer's bias
  - y: [diagnostics.weight_norm/layer1, diagnostics.weight_norm/layer2]
    x: model.init_scale
    columns: model.depth
    where: {model.bias_speed: 2}
    rename: {weight_norm/layer1: layer 1, weight_norm/layer2: layer 2}
    sharey: true
    xlabel: initial scale
table: [diagnostics.bias_norm/layer1, diagnostics.bias/layer1, diagnostics.weight_norm/layer1, steps]
claims:
  - text: The first layer's bias shrinks with the scale
    quantity: diagnostics.bias_norm/layer1
    increasing_in: model.init_scale
    paper: tends to 0
    bound: paper
  - text: At the smallest scale, the first layer's weights have the balanced norm
    quantity: diagnostics.weight_norm/layer1
    where: {model.init_scale: 0.0625}
    value: {2: 2.556, 3: 1.869, 4: 1.599}
    by: model.depth
    tolerance: 0.1
    paper: bounded
    bound: theorem
  - text: With two layers, a larger γ leaves more of the bias in the first
    quantity: diagnostics.bias/layer1
    where: {model.depth: 2}
    increasing_in: model.bias_speed
    paper: not in the paper
    bound: ours
