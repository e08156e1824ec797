# The sequel's further experiments with the Transformer, on the letters -2 to 2
title: "The sequel: the Transformer on five values"
covers: The sequel's further experiments
about: >-
  The constant 1 is seen where x0 = 1, and x0*x1 where x0 or x1 is 1. The authors train x0*x1 in 50 dimensions for
  500,000 steps at two rates, and publish no values. The laptop scale has 15 dimensions and the higher rate, and stops
  at a fit. The coefficient of 1 is the value at the point 0, which is far from any typical draw.
base: configs/ternary_transformer.yaml
set:
  data.alphabet: [-2, -1, 0, 1, 2]
  coefficients.terms: [1, x0, x1, x0*x1]
grid:
  task:
    constant: {data.target: "1", data.seen: x0 == 1}
    x0*x1:
  optimizer.lr: [0.0001, 0.00001]
special_cases:
  - {where: {task: constant, optimizer.lr: 0.00001}, skip: true}
scales:
  laptop:
    grid:
      optimizer.lr: [0.0001]
    set:
      data: {train_size: 3200, batch_size: 32, eval_size: 1024}
      model.width: 128
      stop_at_loss: 0.003
      trainer.max_epochs: 15
  paper:
    seeds: 5
    set:
      data.eval_size: 65536
      model: {depth: 12, heads: 6, head_width: 64}
      trainer.max_epochs: 20
    special_cases:
      - where: {task: x0*x1}
        set: {data.dimension: 50, coefficients.every_n_epochs: 100, trainer: {max_epochs: 5000, check_val_every_n_epoch: 100}}
figure: {kind: history, y: coefficients, columns: task, sharey: true, rename: {x0*x1: 𝑥₀𝑥₁}}
table: [coefficients, leakage, loss.seen, loss.unseen]
claims:
  - text: The Transformer learns the constant, where sparse features do not
    quantity: loss.unseen
    where: {task: constant}
    at_most: 0.01
    bound: ours
  - text: On x0*x1 the Transformer is nearer the interpolator than the target
    quantity: leakage
    where: {task: x0*x1}
    at_most: 0.5
    bound: ours
