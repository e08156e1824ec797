# Ten orders of the prompt for each task. Add --model.name NAME
base: prompted.yaml
title: A prompted language model on the unseen
about: The prompt has 48 examples of x0*x1 in 3 bits. A seed is an order of the examples.
seeds: 10
grid:
  task:
    frozen bit: {data.seen: x0 == 1, model.repeats: 12}
    f2: {data.unseen: "(x0, x1) == (-1, -1)", model.repeats: 8}
figure: {y: leakage}
table: [leakage, loss.seen, accuracy.seen, accuracy.unseen]
