data: {class_path: TableDataModule, init_args: {batch_size: 4}}
model: {class_path: MLP, init_args: {widths: [4]}}
optimizer: {class_path: SGD, init_args: {lr: 0.05}}
wandb: {mode: disabled}
trainer: {max_epochs: 2, precision: 64-true, accelerator: cpu}
