import copy

import pytest
import pytorch_optimizer
import torch

from gotu_pl import MLP, SOAP, InputError
from gotu_pl.models.solvers import soap
from gotu_pl.theory import BooleanCube


def descend(make, steps=25, dtype=torch.float64, shapes=((5, 5), (5,), (1, 5)), decay_by_hand=0.0):
    """The parameters after some steps on a quartic. The matrices have full rank, so that their bases are unique."""
    generator = torch.Generator().manual_seed(0)
    parameters = [torch.randn(shape, dtype=dtype, generator=generator).requires_grad_() for shape in shapes]
    optimizer = make(parameters)
    for _ in range(steps):
        for each in parameters:
            noise = torch.randn(each.shape, dtype=dtype, generator=generator)
            each.grad = (each.detach() - noise) ** 3 + decay_by_hand * each.detach()
        optimizer.step()
    return [each.detach() for each in parameters]


@pytest.mark.parametrize("decoupled", [False, True])
def test_it_takes_the_steps_of_an_independent_implementation(decoupled, monkeypatch):
    monkeypatch.setattr(soap, "_RIDGE", 0)  # which that lacks
    shared, shapes = {"lr": 0.05, "betas": (0.9, 0.99), "eps": 1e-14}, ((5, 5), (5,))
    ours = {"covariance_every": 1, "basis_every": 6, "weight_decay": 0.1, "decoupled_weight_decay": decoupled}
    theirs = {"shampoo_beta": 0.95, "precondition_frequency": 6, "weight_decay": 0.1 * decoupled}
    expected = descend(
        lambda each: pytorch_optimizer.SOAP(each, **shared, **theirs),
        shapes=shapes,
        decay_by_hand=0.1 * (not decoupled),
    )
    found = descend(lambda each: SOAP(each, **shared, **ours), shapes=shapes)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)  # its QR steps are in single precision


@pytest.mark.parametrize("options", [{}, {"amsgrad": True}, {"maximize": True, "fused": False}, {"foreach": True}])
def test_on_vectors_it_is_adam_from_its_second_step(options):
    def late_adam(parameters):
        optimizer = torch.optim.Adam(parameters, 0.05, (0.9, 0.99), weight_decay=0.1, **options)
        steps = iter([lambda: None])
        optimizer.step = lambda step=optimizer.step: next(steps, step)()
        return optimizer

    found = descend(lambda each: SOAP(each, 0.05, weight_decay=0.1, **options), shapes=[(7,), ()])
    torch.testing.assert_close(found, descend(late_adam, shapes=[(7,), ()]))


def test_base_fan_in_slows_a_long_matrix_like_a_lower_rate_and_leaves_the_others():
    shapes, options = ((3, 12), (12, 3), (12,)), {"basis_every": 100}

    def by_hand(parameters):
        return SOAP([{"params": parameters[:1], "lr": 0.02}, {"params": parameters[1:]}], 0.06, **options)

    found = descend(lambda each: SOAP(each, 0.06, base_fan_in=4, **options), shapes=shapes)
    torch.testing.assert_close(found, descend(by_hand, shapes=shapes))


def test_base_fan_in_spaces_out_the_updates_of_the_long_basis_alone():
    torch.manual_seed(0)
    matrix = torch.zeros(3, 12, requires_grad=True)
    optimizer, history = SOAP([matrix], basis_every=2, covariance_every=1, base_fan_in=4), []
    for gradient in torch.randn(13, 3, 12):
        matrix.grad = gradient
        optimizer.step()
        history.append(copy.deepcopy(optimizer.state[matrix]["bases"]))
    changes = [[at for at in range(1, 13) if not history[at][side].equal(history[at - 1][side])] for side in (0, 1)]
    assert changes == [[2, 4, 6, 8, 10, 12], [6, 12]]


def test_its_steps_turn_with_the_problem(monkeypatch):
    """Unlike Adam's: for orthogonal A and B, the gradients A G B give the moves A M B."""
    monkeypatch.setattr(soap, "_RIDGE", 0)
    torch.manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(4, 4, dtype=torch.float64))[0] for _ in range(2))
    plain, turned = (torch.zeros(4, 4, dtype=torch.float64, requires_grad=True) for _ in range(2))
    optimizer = SOAP([plain, turned], basis_every=5, covariance_every=2)
    for gradient in torch.randn(20, 4, 4, dtype=torch.float64):
        plain.grad, turned.grad = gradient, left @ gradient @ right
        optimizer.step()
    torch.testing.assert_close(turned, left @ plain @ right)
    assert plain.norm() > 0.01


def test_rounding_does_not_choose_the_bases_of_gradients_of_low_rank():
    torch.manual_seed(0)
    exact, rounded = (torch.zeros(9, 9, dtype=torch.float64, requires_grad=True) for _ in range(2))
    optimizer = SOAP([exact, rounded], basis_every=3)
    for left, right in torch.randn(10, 2, 9, dtype=torch.float64):
        exact.grad, rounded.grad = left.outer(right), (3 * left).outer(right) / 3
        optimizer.step()
    torch.testing.assert_close(rounded, exact, atol=1e-9, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64])
def test_it_descends_on_any_shape_and_resumes_from_its_state(dtype):
    torch.manual_seed(0)
    parameters = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in [(3, 2, 4), (1, 3), (3000, 2), ()]]
    optimizer, before = (
        SOAP(parameters, 0.05, basis_every=4),
        [each.detach().abs().square().sum() for each in parameters],
    )

    def go(optimizer, steps):
        for _ in range(steps):
            for each in optimizer.param_groups[0]["params"]:
                each.grad = each.detach().clone()
            optimizer.step()

    go(optimizer, 6)
    twin = SOAP(copies := copy.deepcopy(parameters))
    twin.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    go(optimizer, 30), go(twin, 30)
    assert all(map(torch.equal, parameters, copies))
    assert all(each.abs().square().sum() < start / 2 for each, start in zip(parameters, before, strict=True))


def test_from_yaml_it_diverges_or_refuses_like_any_other(fit):
    assert fit("--optimizer=SOAP", "--optimizer.lr=1e30", "--optimizer.basis_every=2").summary["status"] == "diverged"
    assert "at least 0" in fit("--optimizer=SOAP", "--optimizer.weight_decay=-1").err


def test_rademacher_draws_signs_for_the_first_layer_alone():
    def layers(**options):
        torch.manual_seed(0)
        return list(MLP([400, 3], **options).build(BooleanCube(25)).parameters())

    (first, *rest), (_, *default) = layers(initializer="rademacher"), layers()
    assert first.unique().tolist() == pytest.approx([-0.2, 0.2])
    assert abs(first.sign().mean()) < 4 / 100
    assert all(map(torch.equal, rest, default))
    with pytest.raises(InputError, match="or rademacher"):
        MLP(initializer="radmacher")
