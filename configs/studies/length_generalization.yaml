# Which models are right on inputs longer than they were trained on (Delétang et al., 2023; Grazzi et al., 2025)
title: Length generalization
about: >-
  Each recurrent cell and each position encoding, with a label for the whole input or for every prefix (`running`).
  The paper scale trains on every length from 1 to 40, and tests up to 500. The laptop scale trains the cells on the
  lengths 1 to 10, 25 and 40. It trains the Transformer on 1 to 4 only, where it fits in seconds, and tests it up to 64.
  The seen accuracy and the worst weight are measured at the longest training length.
base: configs/length_parity.yaml
set: {coefficients: null, stop_at_loss: 0.002}
grid:
  task:
    parity:
    majority: {data.target: majority}
    count modulo 3: {data.target: weight % 3 == 0}
  network:
    rnn: {model.cell: rnn}
    gru: {model.cell: gru, optimizer.lr: 0.01}
    lstm: {model.cell: lstm, optimizer.lr: 0.01}
    linear: {model.cell: linear, optimizer.lr: 0.01}
    signed_linear: {model.cell: signed_linear, optimizer.lr: 0.01}
    Transformer learned: &transformer
      model: {class_path: Transformer, width: 32, depth: 2, heads: 4, head_width: 8, mlp_width: 64}
      model.causal: true
      model.start_token: true
      model.positions: learned
    Transformer none: {<<: *transformer, model.positions: none}
    Transformer rotary: {<<: *transformer, model.positions: rotary}
    Transformer alibi: {<<: *transformer, model.positions: alibi}
  data.running: [false, true]
scales:
  laptop:
    set:
      data: {train_lengths: "1..10, 25, 40", test_lengths: [64, 256, 500], train_size: 256, batch_size: 64, eval_size: 512}
      trainer: {max_epochs: 18, check_val_every_n_epoch: 100}
    special_cases:
      - where:
          network: &transformers [Transformer learned, Transformer none, Transformer rotary, Transformer alibi]
        set:
          data: {train_lengths: 1..4, test_lengths: [5, 6, 8, 16, 64], batch_size: 32, eval_size: 1024}
          trainer.max_epochs: 30
          stop_at_loss: 0.005
      - {where: {task: parity, network: rnn}, set: {trainer.max_epochs: 60}}  # it is slow to leave chance
      - where: {task: parity, network: Transformer none, data.running: true}
        set: {trainer.max_epochs: 90}  # most seeds have not fitted after 30
      - {where: {task: count modulo 3, network: [linear, signed_linear]}, seeds: 6, first_look: 3}
      - {where: {task: count modulo 3, network: linear, data.running: true}, seeds: 14}
      - {where: {task: parity, network: Transformer alibi}, seeds: 6, first_look: 3}
  paper:
    seeds: 10
    set: {stop_at_loss: 0.0001, trainer.max_epochs: 200, trainer.check_val_every_n_epoch: 10}
    special_cases:
      - where: {network: [gru, lstm]}
        set: {optimizer.lr: 0.003}
      - where: {network: *transformers}
        set: {model: {width: 64, depth: 5, heads: 8, mlp_width: 256}, optimizer.lr: 0.0003}
figure:
  - &panels
    kind: length
    rows: task
    columns: data.running
    sharey: true
    rename: {running false: one label, running true: running labels}
    where: {network: [rnn, gru, lstm, linear, signed_linear]}
  - {<<: *panels, where: {network: *transformers}}
table: [accuracy.seen, worst_weight.accuracy, by_length.64.accuracy.full, by_length.500.accuracy.full, steps]
claims:
  - text: The LSTM has parity right at length 500
    quantity: by_length.500.accuracy.full
    where: {task: parity, network: lstm}
    at_least: 0.99
    bound: ours
    paper: 100% (Delétang et al.)
  - text: The plain RNN has parity right at length 500
    quantity: by_length.500.accuracy.full
    where: {task: parity, network: rnn}
    at_least: 0.99
    bound: ours
    paper: 100% (Delétang et al.)
  - text: The gated cells count modulo 3 at length 500
    quantity: by_length.500.accuracy.full
    where: {task: count modulo 3, network: [gru, lstm]}
    at_least: 0.99
    bound: ours
  - text: A linear recurrence with negative eigenvalues has parity right at length 256
    quantity: by_length.256.accuracy.full
    where: {task: parity, network: signed_linear}
    at_least: 0.95
    bound: ours
    paper: 100% (Grazzi et al.)
  - text: Without negative eigenvalues, a linear recurrence is near chance even at length 40, which it trains on
    quantity: accuracy.seen
    where: {task: parity, network: linear}
    at_most: 0.6
    bound: ours
    paper: chance (Grazzi et al.)
  - text: Neither linear recurrence counts modulo 3 at length 40, where a constant scores 2/3
    quantity: accuracy.seen
    where: {task: count modulo 3, network: [linear, signed_linear]}
    at_most: 0.8
    bound: ours
    paper: real eigenvalues do not suffice (Grazzi et al.)
  - text: A Transformer that has fitted parity is near chance at length 64, with any positions
    quantity: by_length.64.accuracy.full
    where: {task: parity, network: *transformers}
    at_most: 0.6
    bound: ours
    paper: 52% (Delétang et al.)
  - text: At length 64 that Transformer has little mass at the parity's degree, where the target has 1
    quantity: by_length.64.mass_by_degree.64
    where: {task: parity, network: *transformers}
    at_most: 0.1
    bound: ours
