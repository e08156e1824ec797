# The Transformer and random features learn nearly the min-degree interpolator (Figure 1)
title: "Figure 1: the min-degree bias"
covers: [Figure 1, Theorem 11]
about: >-
  Three targets, each with a part of the cube held out. At laptop scale the Transformer of f1 and f2 is that of
  transformer_laptop.yaml. f3 is harder, and there has 10 bits, a small Transformer at a high rate, and features that
  are solved for the least norm: in 15 bits the paper's frozen ReLU features do not fit it.
grid:
  architecture:
    Transformer: {config: configs/transformer_laptop.yaml}
    random features: {config: configs/random_features.yaml}
  task:
    f1: {data: data/f1.yaml}
    f2: {data: data/f2.yaml}
    f3: {data: data/f3.yaml, coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]}
seeds: 10
scales:
  laptop:
    special_cases:
      - where: {architecture: Transformer}
        set: {data.eval_size: 512}
      - {where: {architecture: Transformer, task: [f1, f2]}, seeds: 20, first_look: 10}
      - where: {architecture: random features}
        set: {trainer.check_val_every_n_epoch: 5, coefficients.every_n_epochs: 5}
      - {where: {architecture: random features, task: [f1, f2]}, seeds: 4, first_look: 3}
      - where: {task: f3}
        set: {data.dimension: 10, data.eval_size: null}
      - where: {architecture: random features, task: f3}
        set: {model.width: 4096, model.solver: min_norm}
      - where: {architecture: Transformer, task: f3}
        set:
          data.batch_size: 128
          model: {width: 64, depth: 2, heads: 8, head_width: 8, mlp_width: 128}
          optimizer.lr: 0.002
          stop_at_loss: 0.05
          coefficients.every_n_epochs: 10
          trainer: {max_epochs: 200, check_val_every_n_epoch: 10}
        seeds: 3
  paper:
    special_cases:
      - where: {architecture: Transformer}
        set:
          data.batch_size: 256
          model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}
          optimizer.lr: 0.00002
          stop_at_loss: null
          trainer: {max_epochs: 80, limit_train_batches: null}
      - where: {architecture: Transformer, task: f2}
        set: {optimizer.lr: 0.00001, trainer.max_epochs: 20}
      - where: {architecture: random features, task: f3}
        set: {optimizer.lr: 0.0003, trainer.max_epochs: 50}
figure: {kind: history, y: coefficients, rows: architecture, columns: task, sharey: true}
table: [leakage, infinite_width.leakage, loss.seen, loss.full]
claims:
  - text: Random features leak what equation 15 predicts
    quantity: leakage
    where: {architecture: random features, task: [f1, f2]}
    value: infinite_width.leakage
    tolerance: 0.015
    paper: a small leak
    bound: theorem
  - text: Random features drop x0*x1*x2 from f3
    quantity: coefficients.x0*x1*x2
    where: {architecture: random features, task: f3}
    value: 0
    tolerance: 0.15
    paper: close to 0
    bound: ours
  - text: Random features do learn terms of degree 3, such as x1*x2*x3, as far as equation 15 predicts
    quantity: coefficients.x1*x2*x3
    where: {architecture: random features, task: f3}
    value: infinite_width.coefficients.x1*x2*x3
    tolerance: 0.05
    bound: theorem
  - text: The Transformer learns nearly the interpolator
    quantity: leakage
    where: {architecture: Transformer, task: [f1, f2]}
    at_most: 0.15
    paper: close to 0
    bound: ours
    cause: On f2 the mean is under the bound, but too near it for these seeds to tell.
  - text: Over all coefficients, the Transformer is at most half as far from the interpolator as the target is
    quantity: distance_to_interpolator
    where: {architecture: Transformer, task: [f1, f2]}
    at_most: {f1: 2.406, f2: 1}
    bound: ours
  - text: The Transformer hardly leaks
    quantity: leakage
    where: {architecture: Transformer, task: [f1, f2]}
    at_most: 0.1
    paper: close to 0
    bound: ours
    cause: >-
      The bound is ours, and the model's size does not seem to be the cause. The paper's 12 layers, trained to the same
      loss with batches of 32 at the rate 0.00001, leak about as much on f2: 0.12, as the mean of 3 seeds.
  - text: The Transformer hardly leaks on f3 either
    quantity: leakage
    where: {architecture: Transformer, task: f3}
    at_most: 0.1
    paper: close to 0
    bound: ours
    scale: paper
    cause: >-
      In 15 bits the laptop Transformer has not fitted f3 after 10 minutes, when its seen loss is 3.5. The paper's takes
      1.4 s a step on 2 cores, so over 3 hours a run.
