# Which account of the unseen set predicts each architecture: the battery's tasks against every predictor
title: Which theory predicts it?
about: >-
  The battery's six tasks in {data.dimension} bits, where every predictor is exact. A cell is the mean squared distance between a model
  and a predictor on the unseen set. The linear networks cannot express a product, so they have the first task alone.
  The Transformer is small and has a high learning rate, and it leaks more than that of Figure 1.
set:
  data: {class_path: SeenDomainDataModule, dimension: 10, batch_size: 64}
  rivals: [all, "ntk:4"]
  stop_at_loss: 0.001
  coefficients.every_n_epochs: 50
  trainer: {max_epochs: 300, check_val_every_n_epoch: 50}
grid:
  architecture:
    MLP: {model: {class_path: MLP, widths: [256, 256, 64]}, optimizer: {class_path: Adam, lr: 0.0003}}
    Transformer:
      model: {class_path: Transformer, width: 32, depth: 2, heads: 4, head_width: 8, mlp_width: 32}
      optimizer: {class_path: Adam, lr: 0.001}
    mean-field: {model: {class_path: MeanField, width: 2048}, optimizer: {class_path: SGD, lr: 250}}
    random features: {model: {class_path: RandomFeatures, width: 2048, solver: min_norm}}
    LSTM: {model: {class_path: Recurrent, cell: lstm, width: 32}, optimizer: {class_path: Adam, lr: 0.01}}
    deep linear: {model: {class_path: DeepLinear, width: 64, init_scale: 0.25}, optimizer: {class_path: SGD, lr: 0.03}}
    diagonal linear: {model: {class_path: DiagonalLinear, init_scale: 0.01}, optimizer: {class_path: SGD, lr: 0.03}}
  task:
    frozen bit, degree 1: {data: {target: x0, seen: x0 == 1}}
    frozen bit, degree 2: {data: {target: x0*x1, seen: x0 == 1}}
    frozen bit, degree 3: {data: {target: x0*x1*x2, seen: x0 == 1}}
    f1: {data: {target: x0*x1 - 1.25*x1*x2 + 1.5*x2*x0, unseen: x0*x1*x2 == -1}}
    f2: {data: {target: x0*x1, unseen: "(x0, x1) == (-1, -1)"}}
    majority: {data: {target: majority(0..2), unseen: "(x0, x1) == (-1, -1)"}}
special_cases:
  - where:
      architecture: [deep linear, diagonal linear]
      task: ["frozen bit, degree 2", "frozen bit, degree 3", f1, f2, majority]
    skip: true
scales:
  paper:
    seeds: 10
    set: {data.dimension: 12}
figure: {kind: rivals, title: "Models against predictors, in {data.dimension} bits"}
table: [leakage, loss.seen, rivals.min_degree.distance, rivals.empirical_ntk.distance]
claims:
  - text: Random features are their own linearisation
    quantity: rivals.empirical_ntk.distance
    where: {architecture: random features}
    at_most: 0.001
    bound: ours
  - text: Random features are nearer equation 15 than the min-degree interpolator
    quantity: rivals.random_features.distance
    where: {architecture: random features}
    at_most: rivals.min_degree.distance
    bound: ours
    cause: >-
      On majority the features lie near both, at the distances 0.016 and 0.024, and that gap is smaller than its
      spread over seeds. On the other five tasks the claim holds.
  - text: Every architecture is nearer the min-degree interpolator than the target
    quantity: rivals.min_degree.distance
    at_most: rivals.target.distance
    bound: ours
    cause: >-
      The claim is ours, and the LSTM is a true exception. It learns the target itself on majority, and on f2 the labels of
      the nearest seen points, which lie half-way between the interpolator and the target. With a frozen bit of degree 2 it ends
      half-way too, and with degree 3 it seldom fits. The other undecided places have too few seeds.
