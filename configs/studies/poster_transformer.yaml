# On {-1, 0, 1} the Transformer drifts from the min-degree interpolator towards min(x0, x1)
title: "The sequel: the Transformer on three values"
covers: The sequel's Transformer
about: >-
  x0*x1, seen where x0 or x1 is 1. The interpolator is x0 + x1 - 1. After 2 million steps the poster's Transformer is near
  min(x0, x1), whose coefficients are 1/2 for x0, x1, x0*x1 and x0^2*x1^2, and -1/2 for x0^2 and x1^2.
base: configs/ternary_transformer.yaml
scales:
  laptop:
    set: {data: {train_size: 6400, batch_size: 64, eval_size: 2048}}
  paper:
    seeds: 5
    set:
      data.eval_size: 65536
      model: {depth: 12, heads: 6, head_width: 64}
      coefficients.every_n_epochs: 100
      trainer: {max_epochs: 20000, check_val_every_n_epoch: 100}
figure: {kind: history, y: coefficients}
table: [coefficients.1, coefficients.x0, coefficients.x0*x1, coefficients.x0^2*x1^2, loss.seen]
claims:
  - text: The Transformer is nearer the interpolator than the target
    quantity: leakage
    at_most: 0.5
    bound: ours
  - text: The coefficient of x0^2*x1^2 is that of min(x0, x1)
    quantity: coefficients.x0^2*x1^2
    value: 0.5
    tolerance: 0.1
    scale: paper
    bound: paper
    cause: A step of the poster's network takes 0.5 s on 2 cores, so its 2 million would take 12 days.
