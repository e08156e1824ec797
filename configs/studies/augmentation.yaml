# What recovers the term of f3 that the min-degree bias drops: a regularizer, augmentation, or further targets (section 9)
title: Augmentation and auxiliary targets
about: >-
  The regularizer and the augmentation both use the rotations, which f3 has. The regularizer reads no label in the
  unseen set. Augmentation carries labels there, so its runs are not GOTU. The auxiliary targets are three of f3's
  terms, labelled on the seen set alone.
base: configs/symmetry_f3.yaml
set:
  model.symmetry: null
  coefficients.terms: [1, x0, x0*x1, x0*x1*x2, x1*x2*x3]
grid:
  method:
    plain:
    auxiliary: {data.auxiliary: [x0*x1*x2, x1*x2*x3, x2*x3*x4]}
    regularizer: {model.symmetry: {group: cyclic, weight: 0.1, samples: 256}}
    augmented: {data.augment: cyclic}
scales:
  laptop:
    set: {model.widths: [128, 128, 64], optimizer.lr: 0.002, trainer.max_epochs: 15}
  paper:
    seeds: 10
    set: {model.widths: [512, 1024, 512, 64], trainer.max_epochs: 80}
figure:
  - {y: loss.unseen, beside: loss.seen, yscale: log}
  - {kind: history, y: coefficients, columns: method, sharey: true}
table: [loss.seen, loss.unseen, leakage, coefficients.x0*x1*x2, augmentation.unseen_share]
claims:
  - text: Plain training stays nearer the interpolator than the target, and auxiliary targets do not change that
    quantity: leakage
    where: {method: [plain, auxiliary]}
    at_most: 0.5
    bound: ours
  - text: The regularizer and augmentation each recover x0*x1*x2, which the interpolator lacks
    quantity: coefficients.x0*x1*x2
    where: {method: [regularizer, augmented]}
    at_least: 0.9
    bound: ours
  - text: Rotations take 3/28 of the seen points into the unseen set
    quantity: augmentation.unseen_share
    where: {method: augmented}
    value: 0.10714
    tolerance: 0.005
    paper: not in the paper; by counting
    bound: theorem
