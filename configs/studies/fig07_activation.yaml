# Random features have the min-degree bias only if the activation is strongly expressive (Figure 7)
title: "Figure 7: the activation"
covers: [Figure 7, Remark 13]
about: >-
  With x0 frozen, x0*x3*x4*x5 can be replaced by x3*x4*x5. ReLU gives degrees 3 and 4 the same weight (Remark 13), and
  (1+x)^6 prefers the lower one. The laptop scale solves for the least norm, which the paper's SGD tends to, and has few
  bits, so that many seeds are cheap. These runs have {data.dimension}.
base: configs/random_features_min_norm.yaml
grid:
  model.activation: [relu, (1+x)^6 / 1000]
scales:
  laptop:
    seeds: 24
    set: {data.dimension: 11, model.width: 3072}
  paper:
    seeds: 10
    set: {model.solver: optimizer, data.batch_size: 256, optimizer.lr: 0.0003, trainer.max_epochs: 100}
figure:
  y: [coefficients.x1*x2, coefficients.x0*x1*x2, coefficients.x3*x4*x5, coefficients.x0*x3*x4*x5]
  rename: {relu: ReLU, (1+x)^6 / 1000: (1 + 𝑥)⁶ / 1000}
table: [coefficients.x3*x4*x5, infinite_width.coefficients.x3*x4*x5, coefficients.x0*x3*x4*x5, loss.seen]
claims:
  - text: ReLU splits the term of degree 4 evenly
    quantity: coefficients.x0*x3*x4*x5
    where: {model.activation: relu}
    value: coefficients.x3*x4*x5
    tolerance: 0.05
    paper: equal
    bound: paper
  - text: The polynomial activation drops the term of degree 4
    quantity: coefficients.x0*x3*x4*x5
    where: {model.activation: (1+x)^6 / 1000}
    value: 0
    tolerance: 0.15
    paper: close to 0
    bound: ours
