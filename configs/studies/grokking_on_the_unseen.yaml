# With a whole region unseen, does the network find modular addition, or the low-degree answer?
title: Grokking on the unseen
about: >-
  The network of configs/grokking.yaml learns a + b mod 47 with a region unseen, in place of a random half. The algorithm is
  right there, and has all its Fourier mass on matched frequencies. The min-degree interpolator is additive there, and is
  never right, since the right class occurs nowhere else in a point's row or column.
base: configs/grokking.yaml
set: {frequencies.every_n_steps: 100, trainer.check_val_every_n_epoch: 100}
grid:
  region:
    corner: {data.unseen: x0 >= 23 and x1 >= 23}
    triangle: {data.unseen: x0 > x1}
    row: {data.unseen: x0 == 46}
  optimizer.weight_decay: [0, 1]
seeds: 3
figure:
  - {kind: history, y: accuracy.unseen, columns: region}
  - kind: history
    y: [frequencies.matched, frequencies.additive]
    columns: region
    rows: optimizer.weight_decay
    ylabel: share of the mass
    rename: {frequencies matched: matched frequencies, frequencies additive: additive frequencies}
table: [accuracy.seen, accuracy.unseen, frequencies.matched, frequencies.additive]
claims:
  - text: Every network fits its seen set
    quantity: accuracy.seen
    at_least: 0.999
  - text: With weight decay, the network finds the algorithm on an unseen corner
    quantity: accuracy.unseen
    where: {region: corner, optimizer.weight_decay: 1}
    at_least: 0.9
    cause: >-
      The accuracy is still rising when the 1,500 steps end. Its mean is 94% then, which is too near the bound for
      three seeds to tell.
  - text: On an unseen triangle the network is right at between a quarter and three quarters of the points
    quantity: accuracy.unseen
    where: {region: triangle, optimizer.weight_decay: 1}
    value: 0.5
    tolerance: 0.25
  - text: On an unseen row the network is seldom right, since the weights of that letter get no gradient
    quantity: accuracy.unseen
    where: {region: row, optimizer.weight_decay: 1}
    at_most: 0.1
  - text: Without weight decay the network is seldom right on any region
    quantity: accuracy.unseen
    where: {optimizer.weight_decay: 0}
    at_most: 0.1
  - text: Without weight decay most of the logits' mass has degree at most 1
    quantity: frequencies.additive
    where: {optimizer.weight_decay: 0}
    at_least: 0.5
    cause: With one row unseen, 98% of the domain is seen, and fitting that takes matched terms.
  - text: Weight decay moves mass to the frequencies of the algorithm
    quantity: frequencies.matched
    increasing_in: optimizer.weight_decay
