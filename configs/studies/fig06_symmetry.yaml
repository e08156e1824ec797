# A symmetry regularizer recovers the term of f3 that the min-degree bias drops (Figure 6)
title: "Figure 6: the symmetry regularizer"
about: >-
  The paper regularizes with all permutations, which f3 does not have. `auto` uses the symmetries that the training
  data shows. The laptop scale trains an MLP, and the paper scale the Transformer.
base: configs/symmetry_f3.yaml
set:
  coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]
grid:
  regularizer:
    none: {model.symmetry: null}
    permutations: {model.symmetry: {group: permutations, weight: 0.01}}  # the paper gives no weight
    auto:
scales:
  paper:
    seeds: 10
    set: {model: Transformer, optimizer.lr: 0.00002, optimizer.weight_decay: 0.001, trainer.max_epochs: 80}
figure: {kind: history, y: coefficients, columns: regularizer}
table: [loss.full, loss.seen, coefficients.x0*x1*x2]
claims:
  - text: Each regularizer lowers the full loss further
    quantity: loss.full
    decreasing_in: regularizer
    paper: 8.14 to 0.95; no auto
  - text: The Transformer's full loss is the paper's
    quantity: loss.full
    where: {regularizer: [none, permutations]}
    value: {none: 8.14, permutations: 0.95}
    tolerance: 0.9
    scale: paper
