"""Settings that a study's text quotes, as in `{data.dimension}`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from gotu_pl.studies.spec.schema import Presentation, label
from gotu_pl.studies.spec.study import Labels, matches

_QUOTED = re.compile(r"\{([a-z_]+(?:\.\w+)*)\}")


def with_settings(presentation: Presentation, configs: Sequence[tuple[Labels, Mapping[str, Any]]]) -> Presentation:
    """The texts with the values that the points' configs have. A claim or a figure quotes those of its points."""

    def filled(text: str | None, where: Mapping[str, Sequence[str]]) -> str | None:
        def values(quoted: re.Match[str]) -> str:
            found = (_setting(config, quoted[1]) for labels, config in configs if matches(labels, where))
            *others, last = list(dict.fromkeys(label(value) for each in found for value in each)) or [quoted[0]]
            return f"{', '.join(others)} and {last}" if others else last

        return text and _QUOTED.sub(values, text)

    claims = [
        claim.model_copy(update={key: filled(getattr(claim, key), claim.where) for key in ("text", "cause")})
        for claim in presentation.claims
    ]
    figures = [spec.model_copy(update={"title": filled(spec.title, spec.where)}) for spec in presentation.figure]
    texts = {key: filled(getattr(presentation, key), {}) for key in ("title", "about")}
    return presentation.model_copy(update={**texts, "claims": claims, "figure": figures})


def _setting(config: Any, key: str) -> list[Any]:
    """The value as a list of one, or nothing. A section stands for its class."""
    for part in key.replace(".init_args", "").split("."):
        known = {**config, **config.get("init_args", {})} if isinstance(config, Mapping) else {}
        if part not in known:
            return []
        config = known[part]
    return [
        config["class_path"].rpartition(".")[2] if isinstance(config, Mapping) and "class_path" in config else config
    ]
