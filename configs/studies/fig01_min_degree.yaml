# The Transformer and random features learn nearly the min-degree interpolator (Figure 1)
title: "Figure 1: the min-degree bias"
about: >-
  Three targets in 15 bits, each with a part of the cube held out. Dashed lines are the coefficients of the min-degree
  interpolator. ReLU features do not fit f3 by the paper's SGD, so only its terms in x0, x1 and x2 are claimed.
grid:
  architecture:
    Transformer: {config: configs/transformer_small.yaml}
    random features: {config: configs/random_features.yaml}
  task:
    f1: {data: data/f1.yaml}
    f2: {data: data/f2.yaml}
    f3: {data: data/f3.yaml, coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]}
special_cases:
  - where: {architecture: random features, task: f3}
    set: {optimizer.lr: 0.0003, trainer.max_epochs: 50}
scales:
  laptop:
    special_cases:
      - where: {architecture: random features}
        set: {trainer.check_val_every_n_epoch: 3, coefficients.every_n_epochs: 3}
      - where: {architecture: Transformer, task: f3}
        set: {optimizer.lr: 0.001}
  paper:
    seeds: 10
    special_cases:
      - where: {architecture: Transformer}
        set:
          model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}
          optimizer.lr: 0.00002
          stop_at_loss: null
          trainer.max_epochs: 80
      - where: {architecture: Transformer, task: f2}
        set: {optimizer.lr: 0.00001, trainer.max_epochs: 20}
figure: {kind: history, y: coefficients, rows: architecture, columns: task}
table: [leakage, infinite_width.leakage, loss.seen, loss.full]
claims:
  - text: Random features leak what equation 15 predicts
    quantity: leakage
    where: {architecture: random features, task: [f1, f2]}
    value: infinite_width.leakage
    tolerance: 0.015
    paper: a small leak
  - text: Random features drop x0*x1*x2 from f3
    quantity: coefficients.x0*x1*x2
    where: {architecture: random features, task: f3}
    value: 0
    tolerance: 0.15
    paper: close to 0
  - text: The Transformer is nearer the interpolator than the target
    quantity: leakage
    where: {architecture: Transformer, task: [f1, f2]}
    at_most: 0.5
  - text: The Transformer hardly leaks
    quantity: leakage
    where: {architecture: Transformer}
    at_most: 0.1
    paper: close to 0
    scale: paper
