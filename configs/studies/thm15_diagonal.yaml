# From a small scale, linear networks ignore a frozen bit (Theorem 15 and Remark 21)
title: "Theorem 15: linear networks and a frozen bit"
about: >-
  The unseen loss tends to 4 times the frozen bit's influence, which is 1, as the initial scale shrinks. The paper
  proves this for gradient flow, and has no such experiment. Two fully connected layers approach the limit slowly.
  Deep networks from tiny scales barely move, so a run
  counts only if it has converged.
base: configs/diagonal_linear.yaml
set: {trainer.check_val_every_n_epoch: 100, coefficients.every_n_epochs: 100}
grid:
  network:
    diagonal:
    fully connected: {model: DeepLinear, model.width: 64}
  model.depth: [2, 3]
  model.init_scale: [0.000001, 0.01, 0.1, 0.5]
special_cases:
  - {where: {model.depth: [3, 4], model.init_scale: 0.000001}, skip: true}
scales:
  laptop:
    set: {optimizer.lr: 0.003, trainer.max_epochs: 1000}
  paper:
    seeds: 10
    grid:
      model.depth: [2, 3, 4]
      model.init_scale: [0.000001, 0.001, 0.01, 0.03, 0.1, 0.3, 0.5]
    set: {trainer.max_epochs: 20000}
converged_only: true
figure: {y: loss.unseen, x: model.init_scale, columns: network}
table: [loss.unseen, coefficients.x0, epochs]
claims:
  - text: At depth 2 and scale 0.01 the unseen loss is 4 times the influence
    quantity: loss.unseen
    where: {model.depth: 2, model.init_scale: 0.01}
    value: 4
    tolerance: 0.2
  - text: A larger scale lets more of the frozen bit in
    quantity: coefficients.x0
    where: {model.depth: 2}
    increasing_in: model.init_scale
