# As the features shrink, polynomial activations reach the min-degree interpolator, and ReLU does not
title: "The sequel: the features' scale"
covers: The sequel's main theorem
about: >-
  The constant 1 on Gaussian inputs, seen where x0 = 1, fitted with the least norm. ReLU is homogeneous, so the scale
  cannot matter to it. It gets the poster's 1000 iterations instead, since the poster's number is for that stop, and
  the least norm leaks more.
base: configs/real_small_features.yaml
set: {model.solver: min_norm}
grid:
  model.activation: [(1+x)^2 / 4, (1+x)^3 / 8, relu]
  model.feature_scale: [0.01, 0.03, 0.1, 0.3]
special_cases:
  - {where: {model.activation: relu}, set: {model.solver: line_search, trainer.max_steps: 1000}}
  - {where: {model.activation: relu}, seeds: 10}
  - {where: {model.activation: (1+x)^3 / 8}, seeds: 12}
seeds: 5
scales:
  laptop:
    set: {data: {train_size: 8192, eval_size: 16384}}
    first_look: 3
    special_cases:
      - {where: {model.activation: relu}, first_look: 5}
figure:
  y: coefficients.x0
  x: model.feature_scale
  rename: {activation (1+x)^2 / 4: (1 + 𝑥)² / 4, activation (1+x)^3 / 8: (1 + 𝑥)³ / 8, relu: ReLU}
table: [coefficients.x0, coefficients.1, loss.unseen]
claims:
  - text: With a polynomial activation, the unseen loss vanishes with the scale
    quantity: loss.unseen
    where: {model.activation: [(1+x)^2 / 4, (1+x)^3 / 8]}
    increasing_in: model.feature_scale
    bound: theorem
  - text: At the smallest scale the coefficient of x0 is nearly 0
    quantity: coefficients.x0
    where: {model.activation: [(1+x)^2 / 4, (1+x)^3 / 8], model.feature_scale: 0.01}
    value: 0
    tolerance: 0.04
    paper: tends to 0
    bound: theorem
  - text: ReLU leaks as much at any scale
    quantity: coefficients.x0
    where: {model.activation: relu}
    value: 0.43
    tolerance: 0.04
    bound: paper
