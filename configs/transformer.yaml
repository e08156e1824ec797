# The paper's Transformer (6.3 million parameters) on f2, on a budget that suits a CPU (Figure 1)
#
# On 2 cores, an epoch and an exact evaluation each take over a minute. For the paper's run, add:
#   --data.batch_size 256 --data.eval_size null --trainer.max_steps -1 --trainer.max_epochs 20
data:
  class_path: SeenDomainDataModule
  init_args:
    dimension: 15
    target: x0*x1
    seen: x0 == 1 or x1 == 1
    batch_size: 32  # paper: 256
    eval_size: 1024  # paper: every point. These draws leave a standard error of about 0.03 on a coefficient.
model:
  class_path: Transformer
  init_args:
    width: 256
    depth: 12
    heads: 6
    head_width: 64
    mlp_width: 256
optimizer:
  class_path: Adam
  init_args:
    lr: 0.00001
    weight_decay: 0.001  # as in the authors' runs; the paper's text does not mention it
trainer:
  max_steps: 250  # paper: 20 to 80 epochs
