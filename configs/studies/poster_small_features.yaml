# Small random features keep the bias, except with ReLU (the poster's second table)
title: "The sequel: small features"
covers: The sequel's second table
about: >-
  The constant 1 on Gaussian inputs, seen where x0 = 1. The min-degree interpolator is 1; a model that leaks moves a
  part of it to x0. Each activation has the authors' number of iterations.
base: configs/real_small_features.yaml
grid:
  activation:
    (1+x)^2: {model.activation: (1+x)^2 / 4, trainer.max_steps: 100}
    ReLU: {model.activation: relu, trainer.max_steps: 1000}
    shifted ReLU: {model.activation: shifted_relu, trainer.max_steps: 50}
    sigmoid: {model.activation: sigmoid, trainer.max_steps: 100}
    softplus: {model.activation: softplus, trainer.max_steps: 100}
seeds: 5
figure: {y: [coefficients.1, coefficients.x0], rename: {(1+x)^2: (1 + 𝑥)²}}
claims:
  - text: The constant is the poster's
    quantity: coefficients.1
    value: {(1+x)^2: 0.997, ReLU: 0.564, shifted ReLU: 1, sigmoid: 1, softplus: 1}
    tolerance: 0.04
    bound: paper
  - text: The coefficient of x0 is the poster's
    quantity: coefficients.x0
    value: {(1+x)^2: 0.001, ReLU: 0.43, shifted ReLU: -0.001, sigmoid: -0.001, softplus: -0.001}
    tolerance: 0.04
    bound: paper
