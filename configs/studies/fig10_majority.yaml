# The majority of 3 bits in 40, with (-1, -1) unseen, by four models (Figure 10)
title: "Figure 10: majority"
covers: Figure 10
about: >-
  On the seen set, x0*x1*x2 can be replaced by x0*x2 + x1*x2 - x2. The coefficients are estimates from fresh draws.
set: {data: data/f4.yaml}
grid:
  architecture:
    random features: {config: configs/random_features.yaml}
    Transformer: {config: configs/transformer_laptop.yaml}
    MLP: {config: configs/mlp.yaml}
    mean-field: {config: configs/mean_field.yaml}
scales:
  laptop:
    set: {data.eval_size: 8192, stop_at_loss: 0.003, trainer.max_epochs: 20}
    special_cases:
      - where: {architecture: random features}
        set: {data.train_size: 16384, model.width: 4096, model.solver: min_norm}
      - where: {architecture: Transformer}
        set:
          data.eval_size: 512
          optimizer.lr: 0.0001
          coefficients.every_n_epochs: 3
          trainer: {max_epochs: 40, check_val_every_n_epoch: 3}
        seeds: 4
      - {where: {architecture: MLP}, set: {model.widths: [256, 256, 256, 64]}, seeds: 4, first_look: 3}
      - {where: {architecture: mean-field}, set: {model.width: 4096, optimizer.lr: 62.5}}
  paper:
    seeds: 10
    set: {stop_at_loss: null, trainer.max_epochs: 80}
    special_cases:
      - where: {architecture: Transformer}
        set:
          data.batch_size: 256
          model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}
          optimizer.lr: 0.00001
          trainer.limit_train_batches: null
      - {where: {architecture: random features}, set: {optimizer.lr: 0.0001}}
figure: {kind: history, y: coefficients, columns: architecture, sharey: true}
table: [leakage, coefficients.x0*x1*x2, loss.seen]
claims:
  - text: Random features drop x0*x1*x2
    quantity: coefficients.x0*x1*x2
    where: {architecture: random features}
    value: 0
    tolerance: 0.05
    bound: ours
  - text: Random features leak what equation 15 predicts
    quantity: leakage
    where: {architecture: random features}
    value: infinite_width.leakage
    tolerance: 0.03
    bound: theorem
    cause: >-
      Finite width: the equation is for infinitely many features. The leakage is 0.116, 0.047 and 0.020 with 2,048, 4,096
      and 8,192 of them.
  - text: The MLP and the mean-field network leak
    quantity: leakage
    where: {architecture: [MLP, mean-field]}
    at_least: 0.1
    paper: a considerable leak
    bound: ours
  - text: The Transformer leaks little
    quantity: leakage
    where: {architecture: Transformer}
    at_least: -0.15
    at_most: 0.15
    paper: a small leak
    bound: ours
