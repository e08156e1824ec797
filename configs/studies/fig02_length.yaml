# Length generalization: 15-parity seen on a Hamming ball is learnt with lower degrees (Figure 2)
title: "Figure 2: length generalization"
covers: [Figure 2, Theorem 22]
about: >-
  The degree profile of an MLP that is trained on the points with at most so many minus signs. The target has all its
  mass at degree 15, and the min-degree interpolator (Theorem 22) has none above the radius. Below it the interpolator
  has millions, which only the second figure can show.
base: configs/mlp.yaml
set:
  data: data/parity15_ball.yaml
  optimizer: Adam
  coefficients: {terms: [x0*x1*x2*x3*x4*x5*x6*x7*x8*x9*x10*x11*x12*x13*x14], every_n_epochs: 20}
  trainer.check_val_every_n_epoch: 20
grid:
  data.radius: [6, 7, 8, 9, 10, 15]
scales:
  laptop:
    seeds: 8
    first_look: 3
    set:
      data.batch_size: 256
      model.widths: [128, 128, 128, 64]
      optimizer.lr: 0.001
      optimizer.weight_decay: 0.0001  # the paper's 0.001 collapses this small network to 0 on the whole cube
      stop_at_loss: 0.005
      trainer.max_epochs: 300
  paper:
    seeds: 10
    # The text says SGD, and the authors' run settings say Adam.
    set: {optimizer.lr: 0.00001, optimizer.weight_decay: 0.001, stop_at_loss: null, trainer.max_epochs: 100}
figure:
  - {kind: profile, yscale: linear}
  - {kind: profile}
table: [mass_by_degree.15, loss.seen, loss.full]
claims:
  - text: The mass at degree 15 grows with the radius
    quantity: mass_by_degree.15
    increasing_in: data.radius
    bound: paper
  - text: On the whole cube the parity is learnt
    quantity: mass_by_degree.15
    where: {data.radius: 15}
    value: 1
    tolerance: 0.05
    bound: ours
  - text: The interpolator's loss is above C(14, radius)², as Theorem 22 says
    quantity: theory.full_loss
    where: {data.radius: [6, 7, 8, 9, 10]}
    at_least: {6: 9018009, 7: 11778624, 8: 9018009, 9: 4008004, 10: 1002001}
    bound: theorem
