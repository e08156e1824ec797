# The model's mass at every degree, after each epoch, with its figure
spectrum:
  every_n_epochs: 1
