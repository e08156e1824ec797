# On roots of unity the min-degree bias returns as the dimension grows, and on Gaussian inputs it does not
title: "The sequel: roots of unity"
covers: The sequel's theorem on roots of unity
about: >-
  Features (1+z)^2, with x0 frozen at 1. The expected values are those of infinitely many features: each monomial's
  share of the mean squared coefficients of a feature.
base: configs/roots_of_unity.yaml
set: {coefficients.terms: [1, x0, x1, x0*x1]}
grid:
  task:
    x0*x1 on cube roots:
    the constant on cube roots: {data.target: "1"}
    the constant on Gaussians: {data: data/gaussian_constant.yaml, data.train_size: 2048, model: RandomFeatures}
  data.dimension: [5, 15, 30]
scales:
  laptop:
    seeds: 10
    first_look: 3
    set: {model.width: 1024, data.eval_size: 16384}
  paper:
    seeds: 5
    set: {model.width: 4096}
figure:
  y: [coefficients.x0, coefficients.x0*x1]
  x: data.dimension
  columns: task
  rename: {x0*x1 on cube roots: 𝑥₀𝑥₁ on cube roots}
claims:
  - text: For x0*x1 the leak is 1/(d + 2)
    quantity: coefficients.x0*x1
    where: {task: x0*x1 on cube roots}
    value: {5: 0.143, 15: 0.059, 30: 0.031}
    tolerance: 0.02
    paper: tends to 0
    bound: theorem
  - text: For the constant the leak vanishes too
    quantity: coefficients.x0
    where: {task: the constant on cube roots}
    value: {5: 0.33, 15: 0.18, 30: 0.11}
    tolerance: 0.02
    paper: tends to 0
    bound: theorem
  - text: On Gaussian inputs the leak stays
    quantity: coefficients.x0
    where: {task: the constant on Gaussians}
    at_least: 0.3
    paper: does not vanish
    bound: ours
