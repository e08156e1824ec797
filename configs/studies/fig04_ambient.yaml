# The min-degree bias weakens when the ambient dimension is small (Figure 4)
title: "Figure 4: the ambient dimension"
covers: Figure 4
about: >-
  Leakage on 2-parity with (-1, -1) unseen, and on 4-parity with x0 frozen. ReLU features weigh degrees 3 and 4
  alike (Remark 13), so on 4-parity they leak a half in any dimension. At laptop scale the Transformer of 2-parity is
  that of transformer_laptop.yaml. That of 4-parity is the paper's own in 4 and 6 bits, with the whole seen set in each
  step. In 10 bits, where that one is slow to leave chance, it has two narrow layers.
grid:
  task:
    2-parity: {data: data/f2.yaml}
    4-parity: {data: data/parity4_frozen.yaml}
  architecture:
    random features: {config: configs/random_features.yaml}
    Transformer: {config: configs/transformer_small.yaml}
    MLP: {config: configs/mlp.yaml}
    mean-field: {config: configs/mean_field.yaml}
  data.dimension: [2, 4, 5, 6, 8, 10, 12, 15]
# Draws with repeats give an epoch as many steps in any dimension.
set: {data.train_size: 24576}
special_cases:
  - {where: {task: 4-parity, data.dimension: 2}, skip: true}
scales:
  laptop:
    grid:
      data.dimension: [2, 4, 6, 10]
    set: {data.train_size: 8192, stop_at_loss: 0.003, trainer.max_epochs: 30}
    seeds: 4
    special_cases:
      - where: {architecture: random features}
        set: {model.width: 4096, model.solver: min_norm, data.train_size: null}
        seeds: 6
      - {where: {architecture: MLP}, set: {model.widths: [256, 256, 64], optimizer.lr: 0.01}, first_look: 3}
      - {where: {architecture: mean-field}, set: {model.width: 1024, optimizer.lr: 62.5}, seeds: 3}
      - where: {architecture: Transformer, task: 2-parity}
        set:
          data: {batch_size: 32, train_size: 512, resample: true}
          model: {width: 256, depth: 1, heads: 20, head_width: 64, mlp_width: 1024}
          optimizer.lr: 0.00005
          coefficients.every_n_epochs: 30
          trainer.check_val_every_n_epoch: 30
      - {where: {architecture: Transformer, task: 4-parity}, set: {optimizer.lr: 0.0003}}
      - where: {architecture: Transformer, task: 4-parity, data.dimension: [4, 6]}
        set:
          data: {train_size: null, batch_size: 32}
          model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}
          optimizer.lr: 0.00001
          coefficients.every_n_epochs: 100
          trainer: {max_epochs: 1000, check_val_every_n_epoch: 100}
      - {where: {architecture: Transformer, task: 4-parity, data.dimension: 4}, seeds: 12, first_look: 6}
      - {where: {architecture: random features, task: 4-parity}, seeds: 16, first_look: 6}
      - {where: {architecture: random features, task: 4-parity, data.dimension: 10}, seeds: 32}
      - {where: {architecture: Transformer, task: 4-parity, data.dimension: 10}, seeds: 9, first_look: 3}
  paper:
    seeds: 10
    set: {stop_at_loss: null, trainer.max_epochs: 100}
    special_cases:
      - where: {architecture: Transformer}
        set: {model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}, optimizer.lr: 0.00001}
figure: {y: leakage, x: data.dimension, columns: task, beside: infinite_width.leakage, sharey: true}
table: [leakage, infinite_width.leakage, loss.seen]
claims:
  - text: On 2-parity, random features leak less as the dimension grows
    quantity: leakage
    where: {task: 2-parity, architecture: random features}
    decreasing_in: data.dimension
    bound: paper
  - text: Random features leak what equation 15 predicts
    quantity: leakage
    where: {architecture: random features}
    value: infinite_width.leakage
    tolerance: 0.03
    bound: theorem
  - text: On 2-parity, the Transformer is nearer the interpolator in any dimension
    quantity: leakage
    where: {task: 2-parity, architecture: Transformer}
    at_most: 0.5
    paper: a strong bias
    bound: ours
  - text: The Transformer nearly recovers 4-parity in 4 bits
    quantity: leakage
    where: {task: 4-parity, architecture: Transformer, data.dimension: 4}
    at_least: 0.7
    paper: almost 1
    bound: ours
    cause: >-
      The bound is ours. The mean of 0.74 is above it, but too near it for these seeds to tell, and short of the
      paper's value.
  - text: In 10 bits the Transformer learns the interpolator of 4-parity instead
    quantity: leakage
    where: {task: 4-parity, architecture: Transformer, data.dimension: 10}
    at_most: 0.2
    paper: close to 0
    bound: ours
    cause: >-
      The bound is ours. Seven of the eight seeds that fit leak at most 0.16, but one leaks 0.42, which makes the
      interval wide. A ninth stays at chance on the seen set.
