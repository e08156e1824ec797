"""Whether a model takes data of other lengths than it was built for, and returns what that data labels."""

from collections.abc import Iterable

from lightning import LightningModule
from lightning.pytorch.utilities.seed import isolate_rng

from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.any_model import ModelFunction
from gotu_pl.models.memory import out_of_memory_as
from gotu_pl.theory import Domain, Region
from gotu_pl.theory.randomness import stream


def check_lengths(model: LightningModule, built_for: Domain, domains: Iterable[Domain]) -> None:
    """Call the model on a few points of each domain: only that shows whether its network is tied to a dimension."""
    failures: dict[Domain, Exception] = {}
    for domain in (tried := dict.fromkeys([built_for, *domains])):
        if domain.spec | {"dimension": built_for.dimension} != built_for.spec:
            raise InputError(f"This model was built for {built_for}, and cannot take data from {domain}.")
        try:
            with isolate_rng(False), out_of_memory_as(LimitError):
                ModelFunction(model, domain)(Region(domain).sample(3, stream(0, "lengths")))
        except Exception as error:
            failures[domain] = error
    is_unmade = len(failures) == len(tried) and not any(True for _ in model.parameters())  # until its `setup`
    for domain, failure in () if is_unmade else failures.items():
        if isinstance(failure, InputError):
            raise failure
        name, cause = type(model).__name__, str(failure).partition("\n")[0]
        if len(failures) == len(tried):
            raise InputError(f"{name}.forward fails on points of {domain}: {cause}") from failure
        raise InputError(
            f"This model was built for {next(each for each in tried if each not in failures)}, and cannot take data "
            f"from {domain}: the network of {name} is tied to its dimension, and fails at another length ({cause}). "
            "Recurrent and Transformer take several lengths, as does any subclass whose network does."
        ) from None


def check_data(model: LightningModule, built_for: Domain, data: GotuDataModule) -> None:
    """The same for a DataModule's extreme lengths. Plain data that the model was built for needs no call."""
    if data.lengths:
        shortest = Domain.from_spec(data.model_domain.spec | {"dimension": data.lengths[0]})
        check_lengths(model, built_for, [data.model_domain, shortest, data.seen_sets[-1].domain])
    elif data.labelled.are_several or data.model_domain != built_for:
        check_lengths(model, built_for, [data.model_domain])
