# Random features on f2, by full-batch gradient descent with a line search
#
# The paper trains by SGD. A step here is an iteration of the descent, so max_steps sets their number.
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
model:
  class_path: RandomFeatures
  init_args:
    width: 1024  # paper: 8192. An iteration costs width², and the loss that can be reached falls with the width.
    activation: relu
    solver: line_search
    steps_per_epoch: 500
trainer:
  max_steps: 20000
