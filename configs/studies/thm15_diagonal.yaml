# From a small scale, linear networks ignore a frozen bit (Theorem 15 and Remark 21)
title: "Theorem 15: linear networks and a frozen bit"
covers: [Theorem 15, Remark 21]
about: >-
  The unseen loss tends to 4 times the frozen bit's influence, which is 1, as the initial scale α shrinks. The paper
  proves this for gradient flow, and has no such experiment. Two fully connected layers need a far smaller scale than
  diagonal ones. Their weights grow at the rate ‖w‖ = 6.45 of the seen bits' slope, while the last bias closes in at the
  rate 1, so a share of about α^(1/6.45) is left for the frozen bit. Deep networks from tiny scales barely move, so a run
  counts only if it has converged.
base: configs/diagonal_linear.yaml
set: {trainer.check_val_every_n_epoch: 100, coefficients.every_n_epochs: 100}
grid:
  network:
    diagonal:
    fully connected: {model: DeepLinear, model.width: 64}
  model.depth: [2, 3]
  model.init_scale: [1e-12, 0.000001, 0.01, 0.1, 0.5]
special_cases:
  - {where: {model.depth: [3, 4], model.init_scale: [1e-12, 0.000001]}, skip: true}
scales:
  laptop:
    seeds: 4
    set: {optimizer.lr: 0.003, trainer.max_epochs: 300}
    special_cases:
      - {where: {model.depth: 3, model.init_scale: 0.01}, skip: true}
      - {where: {model.init_scale: [0.000001, 0.01, 0.1, 0.5]}, first_look: 3}
  paper:
    seeds: 10
    grid:
      model.depth: [2, 3, 4]
      model.init_scale: [1e-12, 0.000001, 0.001, 0.01, 0.03, 0.1, 0.3, 0.5]
    set: {trainer.max_epochs: 20000}
converged_only: true
figure: {y: loss.unseen, x: model.init_scale, columns: network, sharey: true, xlabel: initial scale}
table: [loss.unseen, coefficients.x0, epochs]
claims:
  - text: From the scale 0.01, two diagonal layers have an unseen loss of 4 times the influence
    quantity: loss.unseen
    where: {network: diagonal, model.depth: 2, model.init_scale: 0.01}
    value: 4
    tolerance: 0.2
    bound: theorem
  - text: From the scale 1e-12, two fully connected layers have that unseen loss too
    quantity: loss.unseen
    where: {network: fully connected, model.depth: 2, model.init_scale: 1e-12}
    value: 4
    tolerance: 0.2
    bound: theorem
  - text: Two fully connected layers give the frozen bit the coefficient α^(1/6.45)
    quantity: coefficients.x0
    where: {network: fully connected, model.depth: 2, model.init_scale: [1e-12, 0.000001, 0.01]}
    value: {1e-12: 0.0138, 0.000001: 0.117, 0.01: 0.49}
    tolerance: 0.05
    paper: tends to 0
    bound: ours
  - text: A larger scale lets more of the frozen bit in
    quantity: coefficients.x0
    where: {network: fully connected, model.depth: 2}
    increasing_in: model.init_scale
    bound: ours
