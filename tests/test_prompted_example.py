"""examples/prompted.py, with a stand-in for transformers whose answers can be worked out by hand."""

import math
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from gotu_pl import load_run

CONFIG = Path(__file__).parents[1] / "examples/prompted.yaml"
WORDS = ["Input:", "Output:", "0", "1", "A", "B", "\n", "other"]


class Tokenizer:
    def encode(self, text, add_special_tokens=True):
        return [WORDS.index(word if word in WORDS else "other") for word in re.findall(r"\S+|\n", text)]


class Copier:
    """Gives an answer the logit 1 for each line of the prompt that has it, and the question's last two bits."""

    config = SimpleNamespace(max_position_embeddings=500)

    def __init__(self):
        self.tokens_read = 0

    def __call__(self, tokens, past_key_values=None, **_):
        self.tokens_read += tokens.shape[1]
        cache = [] if past_key_values is None else past_key_values
        cache += tokens[0].tolist()  # in place, as transformers does
        *examples, question = (line.split() for line in " ".join(WORDS[token] for token in cache).split("\n"))
        assert question.count("Input:") <= 1
        logits = torch.tensor([0.0 if word in "AB" else 50 for word in WORDS])
        for example in examples:
            logits[WORDS.index(example[-1])] += example[2:4] == question[2:4]
        return SimpleNamespace(logits=logits[None, None], past_key_values=cache)


@pytest.fixture
def prompted(gotu, monkeypatch):
    def load_model(name, dtype):
        if name != "copier":
            raise OSError("no such model")
        return run.model

    def run(*options):
        return gotu("fit", "--config", CONFIG, "--model.name=copier", "--wandb.mode=disabled", *options)

    run.model = Copier()
    transformers = SimpleNamespace(
        AutoTokenizer=SimpleNamespace(from_pretrained=lambda name: Tokenizer()),
        AutoModelForCausalLM=SimpleNamespace(from_pretrained=load_model),
    )
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    yield run
    sys.modules.pop("prompted", None)


def test_the_output_is_the_difference_of_the_two_answers_and_the_prompt_is_read_once(prompted):
    summary = prompted("--model.repeats=2").summary
    # Two lines match each question, so the logits differ by 2. The stand-in ignores x0, and the label there is x1.
    assert summary["coefficients"]["x1"] == pytest.approx(math.tanh(2 / 2))
    assert summary["coefficients"]["x0*x1"] == pytest.approx(0, abs=1e-6)
    # The prompt has eight lines. The trial before the run asks three questions, and the run eight.
    assert prompted.model.tokens_read == (8 * 7 + 3 * 5) + (8 * 7 + 8 * 5)


def test_the_seed_is_the_order_of_the_prompt(prompted):
    first, second, again = (
        load_run(prompted(f"--seed_everything={seed}", "--fresh").folder).model.fitted_learner.prompt.splitlines()
        for seed in (0, 1, 0)
    )
    lines = ["Input: 1 0 0 Output: A", "Input: 1 0 1 Output: A", "Input: 1 1 0 Output: B", "Input: 1 1 1 Output: B"]
    assert sorted(first) == sorted(second) == sorted(lines * 12)
    assert first == again != second


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model.name=nobody", "Cannot load the language model 'nobody'"),
        ("--model.answers=[A, A]", "two different words of one token each"),
        ("--model.answers=[A, B B]", "two different words of one token each"),
        ("--model.repeats=100", "The prompt takes 2,805 tokens of 500"),
        ("--data.target=x0/2", "the labels -1 or 1"),
    ],
)
def test_bad_input_is_named(prompted, option, message):
    outcome = prompted(option)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert not Path("runs").exists()


def test_without_transformers_there_is_a_message_and_no_folder(prompted, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install transformers" in prompted().err
    assert not Path("runs").exists()
