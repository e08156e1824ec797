data: {class_path: SeenDomainDataModule, init_args: {dimension: 5, target: x0*x1, seen: x0 == 1 or x1 == 1, batch_size: 8}}
model: {class_path: MLP, init_args: {widths: [12]}}
optimizer: {class_path: Adam, init_args: {lr: 0.02}}
wandb: {mode: disabled}
trainer: {max_epochs: 3, accelerator: cpu, precision: 64-true}
