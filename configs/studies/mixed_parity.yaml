# How the two-step curriculum changes the steps that a 5-parity in 100 bits needs, from mixed inputs (section 6)
title: "Mixed inputs: the two-step curriculum"
about: >-
  A share of the inputs is sparse and the rest is uniform, and every batch is fresh. The curriculum trains on sparse
  inputs first, which it draws directly, however rare they are in the mixture. Steps are counted until an epoch of 100
  has a training loss of 0.05.
base: configs/mixed_parity.yaml
grid:
  training:
    no curriculum: {curriculum: null}
    curriculum:
  data.biased_share: [0.002, 0.01, 0.05, 0.2]
seeds: 12
converged_only: true
scales:
  laptop: {first_look: 3}
  paper:
    seeds: 10
    set: {model.widths: [512, 1024, 512, 64], data.eval_size: null}
figure: {y: steps, x: data.biased_share, xlabel: share of sparse inputs}
table: [steps, accuracy.full, worst_weight.accuracy]
claims:
  - text: The curriculum needs fewer steps
    quantity: steps
    decreasing_in: training
    bound: ours
    cause: >-
      Up to a share of 0.05 the curriculum is faster on every seed. But the claim is judged by the mean, and a few plain
      runs are so slow that its interval becomes wide: at 0.01 one needs 21,000 steps, and at 0.002 three are cut off at
      30,000. At 0.2 plain training is nearly as fast.
  - text: Without the curriculum, the steps grow as sparse inputs become rare
    quantity: steps
    where: {training: no curriculum}
    decreasing_in: data.biased_share
    bound: ours
    cause: One seed needs 21,000 steps at the share 0.01, where the others need at most 2,100. That makes the interval wide.
