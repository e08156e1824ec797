# With a causal mask and no positions, the min-degree bias depends on where the bits lie (Table 1)
title: "Table 1: causal attention"
covers: Table 1
about: >-
  The parity of two of {data.dimension} bits, one of which is frozen. The paper gives no settings for this table, and averages over
  the seeds that converge. So does this. At laptop scale the network is narrow, with 4 layers. Without positions it has 8:
  with 3 it does not fit the bits in the middle, even in 9,600 steps.
base: configs/transformer_causal.yaml
set: {trainer.check_val_every_n_epoch: 100, coefficients.every_n_epochs: 100}
grid:
  placement:
    x0*x1, x0 frozen: {data.target: x0*x1, data.seen: x0 == 1}
    x0*x1, x1 frozen: {data.target: x0*x1, data.seen: x1 == 1}
    x14*x15, x14 frozen: {data.target: x14*x15, data.seen: x14 == 1}
    x14*x15, x15 frozen: {data.target: x14*x15, data.seen: x15 == 1}
    x2*x8, x2 frozen: {data.target: x2*x8, data.seen: x2 == 1}
    x2*x8, x8 frozen: {data.target: x2*x8, data.seen: x8 == 1}
    x7*x13, x7 frozen: {data.target: x7*x13, data.seen: x7 == 1}
    x7*x13, x13 frozen: {data.target: x7*x13, data.seen: x13 == 1}
  model.positions: [false, true]
scales:
  laptop:
    set:
      data: {batch_size: 64, eval_size: 2048}
      model.depth: 8
      optimizer.weight_decay: 0
      stop_at_loss: 0.005
      trainer: {limit_train_batches: 32, max_epochs: 150}
    special_cases:
      - where: {model.positions: true}
        set: {data.batch_size: 32, model.depth: 4, optimizer.lr: 0.0001, trainer.max_epochs: 60}
      - {where: {placement: ["x0*x1, x0 frozen", "x0*x1, x1 frozen"]}, seeds: 6, first_look: 3}
  paper:
    seeds: 10
    set:
      model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}
      optimizer.lr: 0.00001
      trainer.max_epochs: 200
converged_only: true
figure:
  y: leakage
  x: placement
  columns: model.positions
  sharey: true
  rename:
    positions false: no positional embedding
    positions true: positional embedding
    x0*x1, x0 frozen: 𝑥₀𝑥₁, 𝑥₀ frozen
    x0*x1, x1 frozen: 𝑥₀𝑥₁, 𝑥₁ frozen
    x14*x15, x14 frozen: 𝑥₁₄𝑥₁₅, 𝑥₁₄ frozen
    x14*x15, x15 frozen: 𝑥₁₄𝑥₁₅, 𝑥₁₅ frozen
    x2*x8, x2 frozen: 𝑥₂𝑥₈, 𝑥₂ frozen
    x2*x8, x8 frozen: 𝑥₂𝑥₈, 𝑥₈ frozen
    x7*x13, x7 frozen: 𝑥₇𝑥₁₃, 𝑥₇ frozen
    x7*x13, x13 frozen: 𝑥₇𝑥₁₃, 𝑥₁₃ frozen
table: [leakage, loss.seen]
claims:
  - text: Without positions, freezing the first bit loses the bias, and freezing the second keeps it
    quantity: leakage
    where: {model.positions: false, placement: ["x0*x1, x0 frozen", "x0*x1, x1 frozen"]}
    decreasing_in: placement
    paper: 0.55, then -0.02
    bound: paper
  - text: Without positions, the leakage is the paper's
    quantity: leakage
    where: {model.positions: false}
    value:
      x0*x1, x0 frozen: 0.55
      x0*x1, x1 frozen: -0.02
      x14*x15, x14 frozen: 0.06
      x14*x15, x15 frozen: 0.47
      x2*x8, x2 frozen: 0.15
      x2*x8, x8 frozen: 0
      x7*x13, x7 frozen: 0.01
      x7*x13, x13 frozen: 0.02
    tolerance: 0.1
    bound: paper
    cause: With x14 frozen this network leaks more than the paper's larger one. One of 3 layers and half the width leaks 0.29.
  - text: With positions, the leakage is the paper's
    quantity: leakage
    where: {model.positions: true}
    value:
      x0*x1, x0 frozen: 0.17
      x0*x1, x1 frozen: 0.02
      x14*x15, x14 frozen: 0
      x14*x15, x15 frozen: 0.01
      x2*x8, x2 frozen: 0.01
      x2*x8, x8 frozen: 0
      x7*x13, x7 frozen: 0.01
      x7*x13, x13 frozen: 0.02
    tolerance: 0.1
    bound: paper
    cause: >-
      With x0 frozen, the mean of 0.10 is within the tolerance of the paper's 0.17, but the seeds differ too much to
      decide. The other seven entries hold.
