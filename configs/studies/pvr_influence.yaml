# Pointer-value retrieval with a frozen bit: the unseen loss beside that bit's influence
title: Pointer-value retrieval and influence
about: >-
  Three pointer bits choose a window among eight value bits, and the target is its parity. The value bit x5 is frozen in
  training. A model that ignores it has an unseen loss of 4 times its influence, and so has the min-degree interpolator.
set:
  data: {class_path: SeenDomainDataModule, dimension: 11, seen: x5 == 1, batch_size: 64}
  model: {class_path: MLP, widths: [256, 256, 64]}
  optimizer: {class_path: Adam, lr: 0.001}
  stop_at_loss: 0.001
  coefficients: {terms: [1, x5], every_n_epochs: 20}
  trainer: {max_epochs: 1000, check_val_every_n_epoch: 20}
grid:
  window:
    1: {data.target: "pvr(0..2, 3..10, 1)"}
    2: {data.target: "pvr(0..2, 3..10, 2)"}
    3: {data.target: "pvr(0..2, 3..10, 3)"}
    4: {data.target: "pvr(0..2, 3..10, 4)"}
    5: {data.target: "pvr(0..2, 3..10, 5)"}
seeds: 14
scales:
  laptop: {first_look: 3}
  paper:
    seeds: 10
    set: {model.widths: [512, 1024, 512, 64], optimizer.lr: 0.0001}
figure: {y: loss.unseen, beside: theory.influence}
table: [loss.unseen, theory.influence, theory.unseen_loss, leakage]
claims:
  - text: The unseen loss grows with the influence
    quantity: loss.unseen
    increasing_in: window
    bound: ours
  - text: The unseen loss lies between the influence and 4 times the influence
    quantity: loss.unseen
    at_least: theory.influence
    at_most: theory.unseen_loss
    bound: ours
    cause: >-
      The upper bound is ours, and holds for a model that lies between the interpolator and the target. With short windows
      the MLP hardly leaks, and the terms that it has outside that line add more to its loss than the leak takes away.
