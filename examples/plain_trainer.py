"""Theorem 11 with a plain Lightning Trainer: no command line, no config and no run folder.

python examples/plain_trainer.py
"""

from lightning import Trainer, seed_everything

from gotu_pl import RandomFeatures, SeenDomainDataModule
from gotu_pl.theory import infinite_width_limit, min_degree_interpolator

seed_everything(0)
data = SeenDomainDataModule(dimension=8, target="x0*x1", seen="x0 == 1 or x1 == 1")
model = RandomFeatures(width=2048, activation="relu", solver="min_norm")
Trainer(max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False).fit(model, data)

measurement = model.measurement()
print("min-degree interpolator:", min_degree_interpolator(data.task).polynomial)
for term in ("1", "x0", "x1", "x0*x1"):
    print(f"coefficient of {term}: {measurement.coefficient(term).value:.3f}")
print(f"leakage: {measurement.leakage.estimate.value:.3f}")
print(f"leakage at infinite width: {infinite_width_limit(data.task, 'relu').leakage:.3f}")
