# f2 in 40 bits: random features leak less than in 15, and the other models as much (Figure 9)
title: "Figure 9: f2 in 40 bits"
about: Four models on 32,768 samples. The coefficients are estimates from as many fresh draws.
set: {data: data/f2_dimension40.yaml}
grid:
  architecture:
    random features: {config: configs/random_features.yaml}
    Transformer: {config: configs/transformer_small.yaml}
    MLP: {config: configs/mlp.yaml}
    mean-field: {config: configs/mean_field.yaml}
scales:
  laptop:
    set: {data.eval_size: 8192, stop_at_loss: 0.003, trainer.max_epochs: 20}
    special_cases:
      - where: {architecture: random features}
        set: {model.width: 4096, model.solver: line_search, model.steps_per_epoch: 100}
      - where: {architecture: Transformer}
        set: {data.batch_size: 64, trainer.limit_train_batches: 128, trainer.max_epochs: 10}
      - {where: {architecture: MLP}, set: {model.widths: [256, 256, 256, 64]}}
      - {where: {architecture: mean-field}, set: {model.width: 4096, optimizer.lr: 62.5}}
  paper:
    seeds: 10
    set: {stop_at_loss: null, trainer.max_epochs: 80}
    special_cases:
      - where: {architecture: Transformer}
        set: {model: {width: 256, depth: 12, heads: 6, head_width: 64, mlp_width: 256}, optimizer.lr: 0.00001}
figure: {kind: history, y: coefficients, columns: architecture}
table: [leakage, infinite_width.leakage, loss.seen]
claims:
  - text: Random features leak what equation 15 predicts, which is less than the 0.076 of 15 bits
    quantity: leakage
    where: {architecture: random features}
    value: infinite_width.leakage
    tolerance: 0.02
    paper: less than in 15 bits
  - text: The MLP and the mean-field network still leak
    quantity: leakage
    where: {architecture: [MLP, mean-field]}
    at_least: 0.1
    at_most: 0.5
    paper: as in 15 bits
  - text: The Transformer hardly leaks
    quantity: leakage
    where: {architecture: Transformer}
    at_most: 0.1
    paper: as in 15 bits
    scale: paper
