"""Large base matrices, blocks, signs and out, against dense matrices."""

import ctypes

import numpy as np
import pytest
from scipy.linalg import hadamard as sylvester

import cbgen

from .support import TORCH_DEVICE, assert_close, get, need, noise, put


def paley(q):
    """Paley's first construction for a prime, from Euler's criterion."""
    chi = np.array([0] + [1 if pow(a, q // 2, q) == 1 else -1 for a in range(1, q)])
    matrix = np.ones((q + 1, q + 1), int)
    matrix[0, 1:] = -1
    matrix[1:, 1:] = np.eye(q, dtype=int) - chi[(np.arange(q) - np.arange(q)[:, None]) % q]
    return matrix


def rotated(x, base):
    rows = x.reshape(*x.shape[:-1], len(base), -1)
    return (base @ rows @ sylvester(rows.shape[-1])).reshape(x.shape)


def signs_of(n):
    return np.where(noise(n, "float32", 7) > 0, 1, -1)


@pytest.mark.parametrize(("order", "columns", "rows"), [(180, 16, 5), (108, 128, 1), (684, 1, 3)])
def test_half_types_round_once(order, columns, rows):
    """The sums of these integers are exact in f32, so only the last rounding is left."""
    x = (noise((rows, order * columns), "int64") - 50).astype("float16")
    expected = (rotated(x.astype(float), paley(order - 1)) / 8).astype("float16")
    assert np.array_equal(cbgen.hadamard_transform(x, 1 / 8), expected)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_other_types_take_a_large_order(dtype):
    x = noise((2, 684 * 2), dtype)
    expected = rotated(x.astype(float), paley(683).T)
    assert_close(cbgen.hadamard_transform(x, transpose=True).astype("float32"), expected, "float32", 4)


def test_any_matrix_of_a_large_order():
    x, base = noise((1, 84 * 4), "int64").astype("float16"), paley(83)
    for matrix in (base, -base[::-1]):
        expected = rotated(x.astype(float), matrix).astype(x.dtype)
        assert np.array_equal(cbgen.hadamard_transform(x, base=matrix), expected)


def test_matrices_do_not_pile_up():
    class Heap(ctypes.Structure):
        _fields_ = (("before", ctypes.c_int * 7), ("used", ctypes.c_uint), ("after", ctypes.c_int * 2))

    heap, base, used = ctypes.CDLL(None).mallinfo, sylvester(256), []
    heap.restype = Heap
    for row in range(120):
        base[row] *= -1
        cbgen.hadamard_transform(np.ones((0, 256), "float32"), base=base)
        cbgen.clear_cache()
        used.append(heap().used)
    assert used[-1] - used[20] < 50 * base.size // 8


def test_a_changed_matrix_is_noticed():
    torch = need("torch")
    x, base = torch.eye(4, device=TORCH_DEVICE), torch.from_numpy(paley(3)).to(TORCH_DEVICE)
    for _ in range(2):
        assert torch.equal(cbgen.hadamard_transform(x, base=base).T, base.float())
        base[1] *= -1


def test_quarot_takes_its_own_matrix():
    assert np.array_equal(
        cbgen.hadamard_transform(np.eye(24), base="quarot").T, np.kron(paley(11), sylvester(2))
    )


@pytest.mark.parametrize("width", [16384, 28 * 64, 68 * 64])
def test_a_rows_bits_do_not_depend_on_the_batch(width):
    """An f32 result shows any change in the order of the sums."""
    x = (noise((2, width), "float32") * 4 ** noise((2, width), "float32", 1)).astype("float16")
    plans = [cbgen.Plan(f"wht n={width} itype=f16 otype=f32 batch={batch}") for batch in (1, 100000)]
    assert np.array_equal(plans[0](x[:1])[0], plans[1](x)[0])


def test_blocks_signs_and_out(kind):
    x, signs = noise((3, 120), "float32"), signs_of(120)
    out = put(kind, np.zeros_like(x))
    assert cbgen.hadamard_transform(put(kind, x), 0.5, block=8, signs=put(kind, signs), out=out) is out
    assert_close(out, (x * signs) @ np.kron(np.eye(15), sylvester(8)) / 2, "float32")


def test_the_transpose_undoes_signs_and_rotation():
    x, signs = noise((68 * 2, 3), "int64").astype("float16") % 8, signs_of(68 * 2)
    y = cbgen.hadamard_transform(x, axis=0, signs=signs)
    assert np.array_equal(y.T, rotated(x.T * signs, paley(67)))
    assert np.array_equal(cbgen.hadamard_transform(y, axis=0, signs=signs, transpose=True, out=y), 136 * x)


@pytest.mark.parametrize("transpose", [False, True])
def test_gradients_reach_the_input_and_the_signs(transpose):
    torch = need("torch")
    x, signs = (put("torch", a).requires_grad_() for a in (noise((2, 40), "float64"), signs_of(40) * 1.0))
    assert torch.autograd.gradcheck(
        lambda *pair: cbgen.hadamard_transform(pair[0], 0.5, block=20, signs=pair[1], transpose=transpose),
        (x, signs),
        fast_mode=True,
        check_forward_ad=True,
    )


def test_signs_under_vmap():
    x, signs = put("torch", noise((3, 120), "float32")), put("torch", signs_of(120))
    mapped = need("torch").vmap(lambda row: cbgen.hadamard_transform(row, 0.5, axis=0, block=8, signs=signs))
    assert_close(mapped(x), cbgen.hadamard_transform(x, 0.5, block=8, signs=signs))


def test_blocks_signs_and_out_compile():
    torch = need("torch")
    x, signs = put("torch", noise((3, 120), "float32")), put("torch", signs_of(120))

    def rotate(x, out):
        return cbgen.hadamard_transform(x, 0.5, block=8, signs=signs, out=out)

    out = torch.empty_like(x)
    torch.compile(rotate, backend="aot_eager", fullgraph=True)(x, out)
    assert np.array_equal(get(out), get(rotate(x, None)))


@pytest.mark.parametrize(
    ("message", "width", "options"),
    [
        ("does not divide", 64, {"block": 24}),
        ("signs needs the shape", 64, {"block": 32, "signs": np.ones(32)}),
        ("order 428", 13696, {}),
        ("QuaRot has no matrix", 2880, {"base": "quarot"}),
        ("square matrix", 64, {"base": "paley"}),
        ("square matrix", 64, {"base": [[1, 1], [1]]}),
    ],
)
def test_refusals(message, width, options):
    with pytest.raises(ValueError, match=message):
        cbgen.hadamard_transform(np.ones(width, "float32"), **options)
