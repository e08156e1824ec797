"""A user's own parts, written as the manual of format 1 told them to be."""

from torch import nn

from gotu_pl import DegreeCurriculum, GotuModule, Regularizer


def quartic(outputs, labels):
    return (outputs - labels) ** 4


class Ridge(Regularizer):
    def penalty(self, network, points, labels, generator):
        return sum(each.square().sum() for each in network.parameters())


class Patient(DegreeCurriculum):
    def should_advance(self, stage, loss, epochs):
        return epochs >= 2 and loss <= self.threshold_of(stage)


class Wide(GotuModule):
    def __init__(self, half_width: int = 4, **kwargs):
        half_width *= 2
        super().__init__(**kwargs)
        self.width = half_width

    def build_network(self, domain):
        layers = nn.Linear(domain.dimension, self.width), nn.GELU(), nn.Dropout(0.1), nn.Linear(self.width, 1)
        return nn.Sequential(*layers)

    def diagnostics(self):
        return {"bias": self.network[-1].bias.item()}

    def training_step(self, batch, batch_idx):
        return super().training_step(batch, batch_idx) + 0.1 * self.network[-1].bias.square().sum()

    def on_train_epoch_end(self):
        super().on_train_epoch_end()
        self.log("epochs_begun", float(self.current_epoch + 1))
