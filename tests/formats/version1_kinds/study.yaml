base: base.yaml
grid: {optimizer.lr: [0.01, 0.05]}
seeds: 2
