# A language model learns x0*x1 in context, from a prompt in which x0 is always 1. Add --model.name NAME
data:
  class_path: SeenDomainDataModule
  init_args: {dimension: 3, target: x0*x1, seen: x0 == 1}
model:
  class_path: prompted.Prompted
  init_args: {repeats: 12}
