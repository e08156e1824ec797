# The MLP and the mean-field network learn leaky min-degree interpolators (Figure 5)
title: "Figure 5: leaky interpolators"
covers: Figure 5
about: The tasks of Figure 1. The term of high degree stays between its value in the interpolator, 0, and the target's.
grid:
  architecture:
    MLP: {config: configs/mlp.yaml}
    mean-field: {config: configs/mean_field.yaml}
  task:
    f1: {data: data/f1.yaml}
    f2: {data: data/f2.yaml}
    f3: {data: data/f3.yaml, coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]}
scales:
  laptop:
    set: {stop_at_loss: 0.003, trainer.max_epochs: 25}
    special_cases:
      - {where: {architecture: MLP, task: f3}, set: {stop_at_loss: 0.1}}
      - {where: {architecture: MLP}, set: {model.widths: [256, 256, 256, 64]}, seeds: 5, first_look: 3}
      # The rate goes with the width, so that each neuron moves as in the paper's network.
      - {where: {architecture: mean-field}, set: {model.width: 4096, optimizer.lr: 62.5}}
      # It fits these within an epoch, so shorter ones show its path.
      - {where: {architecture: mean-field, task: [f1, f2]}, set: {trainer.limit_train_batches: 8}}
  paper:
    seeds: 10
    set: {stop_at_loss: null, trainer.max_epochs: 100}
figure: {kind: history, y: coefficients, rows: architecture, columns: task, sharey: true, title: Leaky interpolators}
table: [leakage, loss.seen, loss.full]
claims:
  - text: Both networks leak, and stay nearer the interpolator than the target
    quantity: leakage
    where: {task: [f1, f2]}
    at_least: 0.1
    at_most: 0.5
    paper: leaky
    bound: ours
  - text: Both networks keep a part of x0*x1*x2 in f3
    quantity: coefficients.x0*x1*x2
    where: {task: f3}
    at_least: 0.1
    at_most: 0.9
    paper: leaky
    bound: ours
    cause: >-
      The bound is ours: the paper says only that this coefficient is possibly bounded away from 0. The mean-field
      network fits f3 and ends with none of the term, also at a quarter of the width, at 4 times the rate, and after 60 epochs.
      So our claim was too strong. We have not found why this network leaks on f1 and f2, and not on f3.
