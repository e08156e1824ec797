# Sparse random features on Gaussian inputs break the min-degree bias (the poster's first table)
title: "The sequel: sparse features"
covers: The sequel's first table
about: >-
  The constant 1 on Gaussian inputs, seen where x0 = 1. The min-degree interpolator is 1; a model that leaks moves a
  part of it to x0. Each activation has the authors' number of iterations.
base: configs/real_sparse.yaml
grid:
  activation:
    (1+x)^2: {model.activation: (1+x)^2 / 4, trainer.max_steps: 2000}
    ReLU: {model.activation: relu, trainer.max_steps: 2000}
    shifted ReLU: {model.activation: shifted_relu, trainer.max_steps: 2000}
    sigmoid: {model.activation: sigmoid, trainer.max_steps: 1000}
    softplus: {model.activation: softplus, trainer.max_steps: 20000}
seeds: 5
figure: {y: [coefficients.1, coefficients.x0], rename: {(1+x)^2: (1 + 𝑥)²}}
claims:
  - text: The constant is the poster's
    quantity: coefficients.1
    value: {(1+x)^2: 0.624, ReLU: 0.564, shifted ReLU: 0.782, sigmoid: 0.992, softplus: 0.789}
    tolerance: 0.04
    bound: paper
  - text: The coefficient of x0 is the poster's
    quantity: coefficients.x0
    value: {(1+x)^2: 0.374, ReLU: 0.431, shifted ReLU: 0.217, sigmoid: 0.007, softplus: 0.208}
    tolerance: 0.04
    bound: paper
