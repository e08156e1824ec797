# A symmetry regularizer recovers the term of f3 that the min-degree bias drops (Figure 6)
title: "Figure 6: the symmetry regularizer"
covers: Figure 6
about: >-
  The paper regularizes its Transformer with all permutations, which f3 does not have. `auto` uses the symmetries that
  the training data shows. At laptop scale the Transformer is small, and has 10 bits.
base: configs/symmetry_f3.yaml
set:
  coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]
grid:
  architecture:
    Transformer: {model: Transformer, optimizer.weight_decay: 0.001}
    MLP:
  regularizer:
    none: {model.symmetry: null}
    permutations: {model.symmetry: {group: permutations, weight: 0.01}}  # the paper gives no weight
    auto:
scales:
  laptop:
    special_cases:
      - where: {architecture: Transformer}
        set:
          data: {dimension: 10, batch_size: 128}
          model: {width: 64, depth: 2, heads: 8, head_width: 8, mlp_width: 128}
          optimizer.lr: 0.002
          coefficients.every_n_epochs: 10
          trainer: {max_epochs: 150, check_val_every_n_epoch: 10}
        seeds: 7
        first_look: 3
      - where: {architecture: Transformer, regularizer: [permutations, auto]}
        set: {model.symmetry.samples: 16}
  paper:
    seeds: 10
    special_cases:
      - where: {architecture: Transformer}
        set: {optimizer.lr: 0.00002, trainer.max_epochs: 80}
figure:
  kind: history
  y: coefficients
  rows: architecture
  columns: regularizer
  sharey: true
  size: [8.5, 5.2]
  rename: {none: no regularizer, auto: found symmetries}
table: [loss.full, loss.seen, coefficients.x0*x1*x2]
claims:
  - text: The permutations lower the full loss
    quantity: loss.full
    where: {regularizer: [none, permutations]}
    decreasing_in: regularizer
    paper: 8.14 to 0.95
    bound: paper
  - text: The data's own symmetries lower the full loss further
    quantity: loss.full
    where: {regularizer: [permutations, auto]}
    decreasing_in: regularizer
    paper: not in the paper
    bound: ours
  - text: The Transformer's full loss is the paper's
    quantity: loss.full
    where: {architecture: Transformer, regularizer: [none, permutations]}
    value: {none: 8.14, permutations: 0.95}
    tolerance: 0.9
    bound: paper
    scale: paper
    cause: The paper's losses are for 15 bits and its own Transformer, which takes over 3 hours a run on 2 cores (Figure 1).
