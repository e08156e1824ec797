base: base.yaml
set: {trainer.max_epochs: 40, trainer.check_val_every_n_epoch: 20, coefficients.every_n_epochs: 20, rivals: [min_degree]}
grid: {optimizer.lr: [0.0001, 0.02]}
seeds: 3
claims:
  - {text: The faster rate fits, quantity: loss.seen, at_most: 0.2, where: {optimizer.lr: 0.02}}
  - {text: The slower rate fits, quantity: loss.seen, at_most: 0.2, where: {optimizer.lr: 0.0001}}
  - {text: The loss falls with the rate, quantity: loss.seen, decreasing_in: optimizer.lr, paper: nothing}
  - {text: The slower rate leaks little, quantity: leakage, at_most: 0.9, where: {optimizer.lr: 0.0001}}
