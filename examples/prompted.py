"""A Hugging Face language model as an estimator: the seen points are its prompt. This needs transformers.

gotu fit --config examples/prompted.yaml --model.name HuggingFaceTB/SmolLM2-135M-Instruct
"""

import copy
from functools import cache
from typing import Any, Self

import numpy as np
import torch

from gotu_pl import InputError


@cache
def load(name: str) -> tuple[Any, Any]:
    """The tokenizer and the model, which all the fits of a process share."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    except OSError as error:
        raise InputError(f"Cannot load the language model '{name}': {error}") from None


class Prompted:
    """Learns ±1 labels of bits in context. The output is P(+1) - P(-1) for the next token, among those two answers.

    An example is a line such as `Input: 1 0 1 Output: B`, in which the bit -1 is written 0.

    Args:
        name: A causal language model, by its name on the Hub or its folder.
        repeats: How often each training point is in the prompt.
        answers: The words for the labels -1 and +1. After a space, each must be one token.
        random_state: The seed of the examples' order. Null is the run's seed.
    """

    def __init__(
        self, name: str, repeats: int = 1, answers: tuple[str, str] = ("A", "B"), random_state: int | None = None
    ) -> None:
        self.name, self.repeats, self.answers, self.random_state = name, repeats, answers, random_state
        if repeats < 1:
            raise InputError(f"repeats must be at least 1, not {repeats}.")
        tokens = [self._tokens(f" {answer}") for answer in answers]
        if any(len(each) != 1 for each in tokens) or tokens[0] == tokens[1]:
            raise InputError(f"answers must be two different words of one token each for {name}, not {answers}.")
        self._answer_tokens = [each[0] for each in tokens]

    def fit(self, points: np.ndarray, labels: np.ndarray) -> Self:
        """Read the prompt once, and keep its keys and values."""
        if not np.isin(points, (-1, 0, 1)).all() or {-1, 0} <= set(points.flat) or not np.isin(labels, (-1, 1)).all():
            raise ValueError("The inputs must be bits or one-hot letters, and the labels -1 or 1.")
        order = np.random.default_rng(self.random_state).permutation(np.tile(np.arange(len(points)), self.repeats))
        lines = (f"{question(points[row])} {self.answers[int(labels[row] > 0)]}\n" for row in order)
        self.prompt = "".join(lines)
        tokenizer, model = load(self.name)
        tokens = tokenizer.encode(self.prompt)  # with the model's start token, if it has one
        needed = len(tokens) + len(self._tokens(question(points[0])))
        if needed > (context := getattr(model.config, "max_position_embeddings", needed)):
            raise ValueError(f"The prompt takes {needed:,} tokens of {context:,}. Lower data.train_size or repeats.")
        with torch.no_grad():
            self._keys_and_values = model(torch.tensor([tokens]), use_cache=True, logits_to_keep=1).past_key_values
        self._known: dict[str, float] = {}
        return self

    def predict(self, points: np.ndarray) -> list[float]:
        """Each point is asked alone after the prompt, and only once."""
        questions = list(map(question, points))
        for text in questions:
            if text not in self._known:
                self._known[text] = self._ask(text)
        return [self._known[text] for text in questions]

    def _ask(self, text: str) -> float:
        _, model = load(self.name)
        with torch.no_grad():
            # The model appends to the cache that it is given, so that the next question would see this one.
            past = copy.deepcopy(self._keys_and_values)
            logits = model(torch.tensor([self._tokens(text)]), past_key_values=past, logits_to_keep=1).logits
        minus, plus = logits[0, -1, self._answer_tokens].softmax(0).tolist()
        return plus - minus

    def _tokens(self, text: str) -> list[int]:
        tokenizer, _ = load(self.name)
        return tokenizer.encode(text, add_special_tokens=False)


def question(point: np.ndarray) -> str:
    """An example's line, up to its answer."""
    return f"Input: {' '.join('1' if bit > 0 else '0' for bit in point)} Output:"
