import pytest
import torch

from gotu_pl.errors import InputError
from gotu_pl.theory import BooleanCube, inverse_walsh_hadamard, walsh_hadamard


def noise(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def bits(number):
    return tuple(index for index in range(number.bit_length()) if number >> index & 1)


@pytest.mark.parametrize("dimension", [1, 2, 4, 5, 8, 9])
def test_the_transform_is_the_mean_product_with_each_monomial(dimension):
    cube, values = BooleanCube(dimension), noise(2, 3, 2**dimension)
    monomials = torch.stack([cube.points()[:, list(bits(k))].prod(1) for k in range(2**dimension)]).double()
    torch.testing.assert_close(cube.transform(values), values @ monomials.T / 2**dimension)
    torch.testing.assert_close(inverse_walsh_hadamard(values), values @ monomials)


def test_parseval_and_the_inverse_on_a_table_that_is_not_contiguous():
    values = noise(2**14, 3).T
    before, coefficients = values.clone(), walsh_hadamard(values)
    torch.testing.assert_close(coefficients.square().sum(1), values.square().mean(1))
    torch.testing.assert_close(inverse_walsh_hadamard(coefficients), before)
    assert values.equal(before)


def test_degrees_and_positions_follow_the_transform():
    cube = BooleanCube(6)
    assert cube.degrees().tolist() == [len(bits(k)) for k in range(64)]
    coefficients = cube.transform(cube.points()[:, [1, 3, 4]].prod(1))
    assert coefficients.nonzero().flatten().tolist() == [cube.position((1, 3, 4))] == [cube.position((4, 0, 3, 1, 0))]


@pytest.mark.parametrize("transform", [walsh_hadamard, inverse_walsh_hadamard])
def test_gradients_of_first_and_second_order(transform):
    with torch.inference_mode():
        transform(noise(32))
    assert torch.autograd.gradcheck(transform, noise(2, 32).requires_grad_())
    assert torch.autograd.gradgradcheck(transform, noise(2, 32).requires_grad_())


def test_dtype_device_and_empty_batches_are_kept():
    with torch.autocast("cpu"):
        assert walsh_hadamard(noise(64, dtype=torch.float32)).dtype == torch.float32
    assert walsh_hadamard(torch.tensor([1, 0])).tolist() == [0.5, 0.5]
    assert walsh_hadamard(torch.tensor([3.0])).tolist() == [3]
    assert walsh_hadamard(torch.empty(3, 64, device="meta")).device.type == "meta"
    assert walsh_hadamard(torch.empty(0, 64)).shape == (0, 64)


@pytest.mark.parametrize("shape", [(), (0,), (6,), (4, 3)])
def test_a_last_axis_that_is_no_power_of_two_is_refused(shape):
    with pytest.raises(InputError, match=r"2\^d points"):
        walsh_hadamard(torch.zeros(shape))


def test_a_table_of_another_dimension_is_refused():
    with pytest.raises(InputError, match=r"2\^3 values"):
        BooleanCube(3).transform(torch.zeros(16))
