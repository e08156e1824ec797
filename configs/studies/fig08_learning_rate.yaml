# A larger learning rate makes the MLP leak more (Figure 8)
title: "Figure 8: the learning rate"
covers: Figure 8
about: An MLP with the widths {model.widths} on f2, by SGD.
base: configs/mlp.yaml
grid:
  optimizer.lr: [0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.15]
scales:
  laptop:
    grid:
      optimizer.lr: [0.001, 0.003, 0.03, 0.15]
    seeds: 8
    set: {model.widths: [256, 256, 256, 64], trainer.check_val_every_n_epoch: 50, coefficients.every_n_epochs: 50}
  paper:
    seeds: 10
    set: {stop_at_loss: 0.0001, trainer.max_epochs: 2000}
figure: {y: leakage, xlabel: learning rate}
table: [leakage, loss.seen, epochs]
claims:
  - text: The leakage grows with the learning rate
    quantity: leakage
    increasing_in: optimizer.lr
    tolerance: 0.01
    bound: paper
  - text: The leakage stays below a half
    quantity: leakage
    at_most: 0.5
    paper: below 0.5
    bound: paper
