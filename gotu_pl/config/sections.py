"""The sections of a config that name a class, and what each such class accepts."""

from abc import ABC
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import torch
from jsonargparse import ArgumentParser
from lightning import LightningModule

import gotu_pl
from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.frequencies import Frequencies
from gotu_pl.callbacks.spectrum import Spectrum
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import import_object, import_path
from gotu_pl.models.estimator import is_learner


class Model(ABC):  # noqa: B024
    """What the section `model` may name: a LightningModule, or a class with `fit` and `predict`."""

    @classmethod
    def __subclasshook__(cls, kind: type) -> bool:
        return issubclass(kind, LightningModule) or is_learner(kind)


@dataclass(frozen=True)
class Section:
    """A key whose value is `{class_path, init_args}`.

    Args:
        key: The key.
        base: What the class must derive from.
        home: Where a class that is named without its module is looked for first.
        supplied: Constructor arguments that do not come from this section.
        alternatives: Arguments of which setting one clears the others.
        base_by_default: Whether `class_path` may be left out.
    """

    key: str
    base: type
    home: ModuleType = gotu_pl
    supplied: frozenset[str] = frozenset()
    alternatives: frozenset[str] = frozenset()
    base_by_default: bool = False

    def find(self, name: Any) -> type:
        """The class that a `class_path` names."""
        if not isinstance(name, str):
            raise InputError(f"{self.key}.class_path must be the name of a class, not {name!r}.")
        if "." in name:
            kind = import_object(name)
        else:
            known = self._known()
            if name not in known:
                hint = did_you_mean(name, known) or f" Known: {', '.join(sorted(known))}; or write my_file.MyClass."
                raise InputError(f"{self.key}: there is no class '{name}'.{hint}")
            kind = known[name]
        if not (isinstance(kind, type) and issubclass(kind, self.accepted)):
            nor = ", nor a class with fit and predict" if self.accepted is Model else ""
            raise InputError(f"{self.key}: {name} is not a subclass of {self.base.__name__}{nor}.")
        return kind

    @property
    def accepted(self) -> type:
        """The base, or for a model the wider `Model`."""
        return Model if self.base is LightningModule else self.base

    def defaults(self, kind: type) -> dict[str, Any]:
        """The arguments that the class takes from this section, with their defaults (None for a required one)."""
        return dict(_defaults(kind, self.supplied))

    def _known(self) -> dict[str, type]:
        at_home = {name: getattr(self.home, name) for name in dir(self.home)}
        foreign = [kind for kind in _subclasses(self.base) if not kind.__module__.startswith("gotu_pl.")]
        candidates = {kind.__name__: kind for kind in (*foreign, gotu_pl.SOAP)} | at_home
        return {
            name: kind
            for name, kind in candidates.items()
            if isinstance(kind, type) and issubclass(kind, self.base) and not name.startswith("_")
            if self.base_by_default or kind is not self.base
        }


def class_path(kind: type) -> str:
    """The path under which a class is stored in a config."""
    return import_path(kind) or f"{kind.__module__}.{kind.__qualname__}"


def _subclasses(base: type) -> Iterator[type]:
    direct: list[type] = base.__subclasses__()
    for kind in direct:
        yield kind
        yield from _subclasses(kind)


@cache
def _defaults(kind: type, supplied: frozenset[str]) -> dict[str, Any]:
    parser = ArgumentParser()
    names = parser.add_class_arguments(kind, skip=set(supplied), fail_untyped=False)
    return {**dict.fromkeys(name.partition(".")[0] for name in names), **parser.get_defaults().as_dict()}


_PACES = frozenset({"every_n_epochs", "every_n_steps"})

SECTIONS = {
    section.key: section
    for section in (
        Section("data", GotuDataModule, alternatives=frozenset({"seen", "unseen", "radius", "seen_share"})),
        Section("model", LightningModule, supplied=frozenset({"optimizer", "lr_scheduler"})),
        Section("optimizer", torch.optim.Optimizer, torch.optim, supplied=frozenset({"params"})),
        Section(
            "lr_scheduler",
            torch.optim.lr_scheduler.LRScheduler,
            torch.optim.lr_scheduler,
            supplied=frozenset({"optimizer"}),
        ),
        Section(
            "curriculum",
            DegreeCurriculum,
            alternatives=frozenset({"leap", "radii", "stages"}),
            base_by_default=True,
        ),
        Section(
            "coefficients", WalshCoefficients, supplied=frozenset({"task"}), alternatives=_PACES, base_by_default=True
        ),
        Section("spectrum", Spectrum, supplied=frozenset({"task"}), alternatives=_PACES, base_by_default=True),
        Section("frequencies", Frequencies, supplied=frozenset({"task"}), alternatives=_PACES, base_by_default=True),
    )
}
