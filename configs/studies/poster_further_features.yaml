# The sequel's further experiments with random features, at widths that suit a laptop
title: "The sequel: further random features"
covers: The sequel's further experiments
about: >-
  The authors' runs have up to 300,000 features, and no published values. The numbers claimed here are those of
  infinitely many features (1+x)^2, from their kernel in closed form. The small features have the scale 0.05, in 2
  dimensions; the others have 15. The constant and the quadratic 1 + x1 + x1^2 are seen where x0 = 1, and x0*x1 where
  x0 or x1 is 1.
base: configs/real_sparse.yaml
set:
  data: {train_size: 8192, eval_size: 16384}
  coefficients: {terms: [1, x0, x1, x0^2, x0*x1], every_n_epochs: 100}
  trainer.check_val_every_n_epoch: 100
grid:
  experiment:
    constant, small features: &small
      data.dimension: 2
      model: {width: 256, feature_scale: 0.05}
      trainer.max_steps: 100
    quadratic, small features:
      <<: *small
      data: {target: 1 + x1 + x1^2, train_size: 256}
      model: {width: 4096, feature_scale: 0.05, solver: min_norm}
    constant, degree 4: {model.activation: (1+x)^4 / 16, trainer.max_steps: 15000}
    constant, five letters: {data.alphabet: [-2, -1, 0, 1, 2], model.solver: min_norm}
    x0*x1, ReLU: &product {data.target: x0*x1, data.seen: (x0 - 1)*(x1 - 1) == 0, trainer.max_steps: 4000, model.activation: relu}
    x0*x1, shifted ReLU: {<<: *product, model.activation: shifted_relu}
    x0*x1, softplus: {<<: *product, model.activation: softplus, trainer.max_steps: 5000}
    x0*x1, sigmoid: {<<: *product, model.activation: sigmoid, trainer.max_steps: 2000}
special_cases:
  - {where: {experiment: "quadratic, small features"}, seeds: 48}
seeds: 4
scales:
  laptop: {first_look: 4}
  paper:
    seeds: 5
    set: {data: {train_size: 65536, eval_size: null}}
figure:
  y: [coefficients.1, coefficients.x0, coefficients.x0*x1]
  size: [7, 4]
  rename:
    x0*x1, ReLU: 𝑥₀𝑥₁, ReLU
    x0*x1, shifted ReLU: 𝑥₀𝑥₁, shifted ReLU
    x0*x1, softplus: 𝑥₀𝑥₁, softplus
    x0*x1, sigmoid: 𝑥₀𝑥₁, sigmoid
table: [coefficients, leakage, loss.seen]
claims:
  - text: Small features learn the constant
    quantity: coefficients.x0
    where: {experiment: "constant, small features"}
    value: 0.014
    tolerance: 0.04
    paper: tends to 0
    bound: theorem
  - text: For the quadratic, small features reach an interpolator of least degree, but not the one of least degree profile
    quantity: coefficients.x0
    where: {experiment: "quadratic, small features"}
    value: -1.92
    tolerance: 0.5
    paper: some interpolator of least degree
    bound: theorem
  - text: On five letters, sparse features leak as their kernel says
    quantity: coefficients.x0
    where: {experiment: "constant, five letters"}
    value: 0.39
    tolerance: 0.04
    paper: the bias breaks
    bound: theorem
  - text: An activation of degree 4 breaks the bias too
    quantity: coefficients.x0
    where: {experiment: "constant, degree 4"}
    at_least: 0.1
    bound: ours
  - text: On x0*x1, every activation stays nearer the interpolator than the target
    quantity: leakage
    where: {experiment: ["x0*x1, ReLU", "x0*x1, shifted ReLU", "x0*x1, softplus", "x0*x1, sigmoid"]}
    at_most: 0.5
    bound: ours
