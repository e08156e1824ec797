# The Degree-Curriculum with leap 1, and a budget and pace that suit its short first epochs
curriculum:
  leap: 1
  threshold: 0.01
coefficients:
  every_n_epochs: 50
trainer:
  check_val_every_n_epoch: 50
  max_epochs: 5000
