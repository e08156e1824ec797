# The Degree-Curriculum learns 16-parity from fewer samples, and 30-parity at all (Figure 3)
title: "Figure 3: the Degree-Curriculum"
covers: [Figure 3, Algorithm 1]
about: The loss on the whole cube against the number of uniform samples. The leap is 4 for 16 bits, and 1 for 30.
base: configs/curriculum_parity30_adam.yaml
grid:
  data.dimension: [16, 30]
  data.train_size: [3000, 5000, 7000, 9000, 11000, 10000, 30000, 50000, 100000]
  training:
    no curriculum:
    curriculum:
special_cases:
  - {where: {data.dimension: 16, data.train_size: [10000, 30000, 50000, 100000]}, skip: true}
  - {where: {data.dimension: 30, data.train_size: [3000, 5000, 7000, 9000, 11000]}, skip: true}
  - {where: {data.dimension: 16}, set: {curriculum.leap: 4}}
scales:
  laptop:
    special_cases:
      - {where: {data.train_size: [7000, 9000, 10000, 50000]}, skip: true}
      - {where: {data.train_size: 30000, training: no curriculum}, skip: true}
      - where: {data.dimension: 16}
        set: {curriculum.threshold: 0.005, trainer.max_steps: 12000}
      - where: {data.dimension: 30}
        set: {trainer.max_steps: 36000}
      - where: {training: no curriculum}
        set: {curriculum: null, stop_at_loss: 0.005}
  paper:
    seeds: 10
    # The authors published settings for 16 bits only.
    set:
      data.batch_size: 64
      model.widths: [512, 1024, 512, 64]
      optimizer.lr: 0.0001
      curriculum.threshold: 0.001
      trainer.max_epochs: 2000
    special_cases:
      - where: {training: no curriculum}
        set: {curriculum: null, stop_at_loss: 0.001}
figure: {y: loss.full, x: data.train_size, columns: data.dimension, sharey: true, xlabel: training samples}
table: [loss.full, accuracy.full, worst_weight.accuracy, steps]
claims:
  - text: The curriculum lowers the loss on 16-parity from few samples
    quantity: loss.full
    where: {data.dimension: 16, data.train_size: [3000, 5000]}
    decreasing_in: training
    bound: paper
  - text: Without the curriculum, 30-parity stays at chance
    quantity: loss.full
    where: {data.dimension: 30, training: no curriculum}
    at_least: 0.9
    paper: not learnt
    bound: ours
  - text: With the curriculum, 30-parity is learnt
    quantity: loss.full
    where: {data.dimension: 30, data.train_size: 100000, training: curriculum}
    at_most: 0.03
    paper: learnt
    bound: ours
    cause: >-
      The bound is ours. Every seed is right on over 99.6% of the cube, though on 0% at its worst weight. Their losses
      range from 0.009 to 0.032, and three seeds are too few for that spread. A further seed costs over a minute.
