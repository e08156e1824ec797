# f2 in 40 bits: random features leak less than in 15, and the other models as much (Figure 9)
title: "Figure 9: f2 in {data.dimension} bits"
covers: Figure 9
about: Four models on a sample of the seen set. The coefficients are estimates from fresh draws.
set: {data: data/f2_dimension40.yaml}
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
        seeds: 10
        first_look: 4
      - {where: {architecture: MLP}, set: {model.widths: [256, 256, 256, 64]}, seeds: 4, first_look: 3}
      - {where: {architecture: mean-field}, set: {model.width: 4096, optimizer.lr: 62.5, trainer.limit_train_batches: 16}}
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
figure: {kind: history, y: coefficients, columns: architecture, sharey: true}
table: [leakage, infinite_width.leakage, loss.seen]
claims:
  - text: Random features leak what equation 15 predicts, which is less than the 0.076 of 15 bits
    quantity: leakage
    where: {architecture: random features}
    value: infinite_width.leakage
    tolerance: 0.02
    paper: less than in 15 bits
    bound: theorem
  - text: The MLP and the mean-field network still leak
    quantity: leakage
    where: {architecture: [MLP, mean-field]}
    at_least: 0.1
    at_most: 0.5
    paper: as in 15 bits
    bound: ours
  - text: The Transformer hardly leaks
    quantity: leakage
    where: {architecture: Transformer}
    at_most: 0.1
    paper: as in 15 bits
    bound: ours
    cause: The bound is ours. The mean lies above it, as in 15 bits (Figure 1), and the seeds differ too much to decide.
