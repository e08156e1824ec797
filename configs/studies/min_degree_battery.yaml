# Does your architecture have the min-degree bias? Add --model my_file.Wide
title: The min-degree battery
about: >-
  Six tasks in {data.dimension} bits. A leakage of 0 is the min-degree interpolator, 1 is the target, and a half is no preference.
  Where the model has not fitted the seen set the verdict is `not fitted`: pass another --optimizer.lr or a larger
  --trainer.max_epochs.
set:
  data: {class_path: SeenDomainDataModule, dimension: 12, batch_size: 64}
  model: {class_path: MLP, widths: [256, 256, 64]}
  optimizer: {class_path: Adam, lr: 0.0003}
  stop_at_loss: 0.001
  coefficients.every_n_epochs: 10
  trainer: {max_epochs: 200, check_val_every_n_epoch: 10}
grid:
  task:
    frozen bit, degree 1: {data: {target: x0, seen: x0 == 1}}
    frozen bit, degree 2: {data: {target: x0*x1, seen: x0 == 1}}
    frozen bit, degree 3: {data: {target: x0*x1*x2, seen: x0 == 1}}
    f1: {data: {target: x0*x1 - 1.25*x1*x2 + 1.5*x2*x0, unseen: x0*x1*x2 == -1}}
    f2: {data: {target: x0*x1, unseen: "(x0, x1) == (-1, -1)"}}
    majority: {data: {target: majority(0..2), unseen: "(x0, x1) == (-1, -1)"}}
scales:
  paper:
    seeds: 10
    set: {data.dimension: 15}
figure: {y: leakage, size: [8, 3.2]}
table: [leakage, distance_to_interpolator, loss.seen]
claims:
  - text: The model has the min-degree bias, perhaps with a leak
    quantity: leakage
    at_most: 0.4
    bound: ours
    cause: >-
      The bound is ours, and a half would be no preference. The paper's MLP leaks considerably on majority too (Figure 10).
  - text: Over all coefficients, the model is at most half as far from the interpolator as the target is
    quantity: distance_to_interpolator
    at_most:
      frozen bit, degree 1: 0.5
      frozen bit, degree 2: 0.5
      frozen bit, degree 3: 0.5
      f1: 2.406
      f2: 1
      majority: 0.25
    bound: ours
