# The square loss beside the logistic loss, on a parity with a frozen bit
title: The square and the logistic loss
about: >-
  The target is a parity in {data.dimension} bits, and its bit x0 is frozen at 1, so the interpolator has the wrong sign on the
  whole unseen set. A seed gives both losses the same first weights and the same batches. Both are measured by the margin
  readout, so that the size of the logits decides nothing.
set:
  data: {class_path: SeenDomainDataModule, dimension: 10, seen: x0 == 1, batch_size: 64}
  model: {class_path: MLP, widths: [128, 128]}
  optimizer: {class_path: Adam, lr: 0.003}
  readout: margin
  rivals: [min_degree, target]
  coefficients: {every_n_epochs: 5}
  trainer: {max_epochs: 30, check_val_every_n_epoch: 5}
grid:
  degree:
    2: {data.target: x0*x1}
    3: {data.target: x0*x1*x2}
    4: {data.target: x0*x1*x2*x3}
  model.loss: [square, logistic]
seeds: 6
scales:
  paper:
    seeds: 10
    set: {data.dimension: 15, model.widths: [512, 1024, 512, 64], optimizer.lr: 0.001}
figure:
  - {y: leakage, x: degree}
  - {kind: history, y: leakage, columns: degree}
table: [leakage, accuracy.seen, accuracy.unseen, rivals.min_degree.agreement]
differences: {quantity: leakage, along: model.loss}
claims:
  - text: The logistic loss leaks more than the square loss
    quantity: leakage
    increasing_in: model.loss
  - text: Under both losses the model goes less than a quarter of the way from the interpolator to the target
    quantity: leakage
    at_most: 0.25
  - text: Under both losses the model has the interpolator's sign on 99% of the unseen set
    quantity: rivals.min_degree.agreement
    at_least: 0.99
