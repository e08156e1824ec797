import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from gotu_pl.cli.main import main

F2 = ["--target", "x0*x1", "--seen", "x0 == 1 or x1 == 1"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def answer(capsys):
    def run(*arguments):
        assert main(["interpolate", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


@pytest.mark.parametrize(
    ("domain", "interpolator", "masses", "loss"),
    [
        ("alphabet:-1,0,1", {"x1^2": 1}, [4 / 9, 0, 2 / 9, 0, 0], 5 / 3),
        ("roots:3", {"x1^2": [1, 0]}, [0, 0, 1, 0, 0], 3),
        ("gaussian", {"1": 1, "He2(x1)": 2**0.5}, [1, 0, 2], 6),
    ],
)
def test_each_domain_answers_in_its_own_basis(answer, domain, interpolator, masses, loss):
    found = answer("--target", "x0*x1^2", "--seen", "x0 == 1", "--domain", domain, "--activation", "relu")
    assert (found["interpolator"], found["mass_by_degree"], found["unseen_loss"]) == (interpolator, masses, loss)
    assert (found["ideal"], found["infinite_width"]) == (["x0 - 1"], None)
    assert "Boolean cube alone" in found["notes"]["infinite_width"]


def test_f2_as_json(answer):
    found = answer(*F2)
    assert found["interpolator"] == {"1": -1, "x0": 1, "x1": 1}
    assert (found["mass_by_degree"], found["unseen_loss"], found["full_loss"]) == ([1, 2, 0], 16, 4)
    assert (found["ideal"], found["notes"]) == (["x0*x1 - x0 - x1 + 1"], {})


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (
            [*F2, "--dimension", "15", "--activation", "relu"],
            ["interpolator x0 + x1 - 1", "unseen loss 16", "up to degree 2", "leakage 0.076"],
        ),
        (["--target", "x0/3", "--seen", "x0 == x1"], ["1/6*x0 + 1/6*x1", "unseen loss 1/9 (0.111111)"]),
        (["--target", "parity", "--seen", "weight <= 2", "--dimension", "15"], ["(121 terms)", "(455 generators)"]),
        (["--target", "parity", "--seen", "weight < 1000", "--dimension", "1000"], ["unseen loss 1.14813e+602"]),
        (["--target", "0"], ["interpolator 0", "Nothing is unseen"]),
        (["--target", "x0x1x2", "--activation", "x^2"], ["cannot fit the target"]),
    ],
)
def test_readable_output(capsys, arguments, lines):
    assert main(["interpolate", *arguments]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert [line for line in lines if line not in text] == []


def test_a_leading_minus_and_the_least_dimension(answer):
    found = answer("--target", "-x0", "--unseen", "-parity(0..0) == 1 and x4 == x4")
    assert (found["interpolator"], found["domain"]["dimension"]) == ({"1": -1}, 5)


def test_parts_out_of_reach_are_null_with_a_reason(answer):
    found = answer("--target", "parity", "--seen", "weight <= 10", "--dimension", "30", "--activation", "relu")
    assert found["mass_by_degree"][0] == math.comb(29, 10) ** 2
    assert {key for key, value in found.items() if value is None} == set(found["notes"])
    assert set(found["notes"]) == {"interpolator", "ideal", "infinite_width"}


def test_numbers_past_a_float_are_null_with_a_reason(answer):
    found = answer("--target", "parity", "--seen", "weight <= 500", "--dimension", "1000")
    assert found["unseen_loss"] is found["mass_by_degree"][0] is None
    assert found["mass_by_degree"][500] == float(math.comb(1000, 500))
    assert "too large for a float" in found["notes"]["unseen_loss"]


def test_the_infinite_width_limit(answer):
    found = answer(*F2, "--dimension", "40", "--activation", "relu")
    assert found["infinite_width"]["leakage"] == pytest.approx(0.0306, abs=5e-5)
    assert found["strongly_expressive_degree"] == 2


def test_functions_from_the_current_folder(answer):
    Path("my_xor.py").write_text("def target(x):\n    return x[:, 0] * x[:, 1]\n")
    found = answer("--target", "my_xor.target", "--seen", "x0 == -1", "--dimension", "4")
    assert found["interpolator"] == {"x1": -1}


@pytest.mark.parametrize(("name", "loss"), [("f1", 19.25), ("f2", 16), ("f3", 64)])
def test_task_files(answer, name, loss):
    assert answer("--data", str(ROOT / "data" / f"{name}.yaml"))["unseen_loss"] == loss


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--target --data --table is required"),
        ([*F2, "--unseen", "x0 == 1"], "not allowed with"),
        (["--data", "data/f2.yaml", "--dimension", "4"], "--dimension cannot go with it"),
        (["--target", "parity"], "Add --dimension"),
        (["--target", "majority"], "Add --dimension"),
        (["--target", "cyclic(x0*x1)"], "Add --dimension"),
        (["--target", "x0", "--seen", "weight <= 1"], "seen: 'weight' depends on the dimension"),
        (["--target", "torch.sum"], "Add --dimension"),
        (["--target", "x0 ? x1"], "target: '?' has no meaning"),
        (["--target", "x3", "--dimension", "2"], "beyond the dimension 2"),
        (["--target", "x0", "--dimension", "0"], "at least 1"),
        (["--target", "x0", "--seen", "x0 == 2"], "seen set is empty"),
        (["--target", "x0", "--domain", "torus"], "not a known domain"),
        (["--target", "x0", "--domain", "alphabet"], "as in alphabet:-1,0,1"),
        (["--target", "x0", "--domain", "roots:2.5"], "as in roots:3"),
        (["--target", "x0", "--domain", "gaussian:2"], "takes nothing after its name"),
        (["--target", "abs(x0)", "--seen", "x0 == 1", "--domain", "gaussian"], "limited to polynomials"),
        (["--target", "x0", "--activation", "rleu"], "Did you mean 'relu'"),
        (["--target", "parity", "--seen", "weight == 15", "--dimension", "30"], "any set on 13 variables"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(capsys, arguments, cause):
    assert main(["interpolate", *arguments]) == 2
    output = capsys.readouterr()
    assert cause in output.err
    assert not output.out


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], {"torch"}), (F2, {"lightning", "scipy", "sympy"})])
@pytest.mark.slow_except("arguments0-*")
def test_slow_imports_are_left_out(arguments, unwanted):
    script = "import sys; from gotu_pl.cli.main import main; assert main(sys.argv[1:]) == 0; print(*sys.modules)"
    command = [sys.executable, "-c", script, "interpolate", *arguments]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split())
    assert "gotu_pl.cli.interpolate" in loaded
    assert not loaded & unwanted
