"""The life of a model's network: built for a domain, called, and restored from a checkpoint."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.data.module import data_of
from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation import at_precision, one_per_point
from gotu_pl.models.initialization import Initialization
from gotu_pl.models.overhead import LeanModule, keep_freed_memory
from gotu_pl.runs.versioned import FORMAT
from gotu_pl.theory import Domain


class NetworkModule(LeanModule):
    """The part of `GotuModule` that makes the network once the domain is known."""

    # The domains that the network is for. One for roots of unity gets complex points, and returns complex outputs.
    takes_real_inputs = True
    takes_complex_inputs = False
    network: nn.Module

    def __init__(self, initialization: Initialization) -> None:
        super().__init__()
        self.domain: Domain | None = None
        self._initialization = initialization

    def build_network(self, domain: Domain) -> nn.Module:
        """Make the network, which maps points (n, domain.dimension) to (n,) or (n, 1). It is called once."""
        raise InputError(f"{type(self).__name__} does not implement build_network(domain).")

    def build(self, domain: Domain) -> Self:
        """Make the network for this domain, unless it is there. A Trainer does this by itself."""
        if self.domain is None:
            if not (self.takes_complex_inputs if domain.is_complex else self.takes_real_inputs):
                others = "ComplexRandomFeatures, MLP or Transformer" if domain.is_complex else "another model"
                kind = "complex" if domain.is_complex else "real"
                raise InputError(f"{type(self).__name__} does not take the {kind} inputs of {domain}. Use {others}.")
            keep_freed_memory()
            network = self.build_network(domain)
            if not isinstance(network, nn.Module):
                raise InputError(f"{type(self).__name__}.build_network must return an nn.Module, not {network!r}.")
            self._initialization.apply(network)
            self.network, self.domain = network.to(self.device), domain
        elif self.domain != domain:
            raise InputError(f"This model was built for {self.domain}, and cannot take data from {domain}.")
        return self

    @override
    def forward(self, points: Tensor) -> Tensor:
        """The outputs (n,) at points (n, d)."""
        if self.domain is None:
            raise InputError("The network is not built yet: fit the model, or call model.build(domain).")
        return outputs_of(self.network, points, self.dtype)

    @override
    def double(self) -> Self:
        """Convert to double precision, complex tensors included, which torch leaves as they are."""
        self._apply(lambda tensor: tensor.cdouble() if tensor.is_complex() else tensor)
        return super().double()

    @override
    def configure_model(self) -> None:
        if self._trainer is not None:
            self.build(data_of(self.trainer).task.domain)

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        assert self.domain is not None
        checkpoint.setdefault("gotu", {}).update(format=FORMAT, domain=self.domain.spec)

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.build(Domain.from_spec(checkpoint["gotu"]["domain"]))
        # A Trainer converts the model only after it has loaded the weights, which would round them to float32.
        may_be_double = self._trainer is None or self.trainer.precision == "64-true"
        dtypes = (getattr(value, "dtype", None) for value in checkpoint["state_dict"].values())
        if may_be_double and not {torch.float64, torch.complex128}.isdisjoint(dtypes):
            self.double()


def outputs_of(network: nn.Module, points: Tensor, dtype: Any) -> Tensor:
    """The outputs (n,) at points (n, d) of a network whose parameters have this dtype."""
    return one_per_point(network(at_precision(points, dtype)), points.shape[0])
