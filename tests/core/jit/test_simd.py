import numba
import numpy as np
import pytest

from wayfold.core.jit.intrinsics import copy_bytes
from wayfold.core.jit.kernels import lean_kernel, vector_kernel
from wayfold.core.jit.simd import (
    aligned_zeros,
    bits_of,
    filled,
    floor,
    largest,
    load,
    maximum,
    minimum,
    rint,
    sqrt,
    store,
    sum_of,
    where,
    with_bits,
)

LANES = 48
is_checked = pytest.mark.skipif(
    not numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT, reason="not checked"
)


@vector_kernel
def every_operation(source, start, out):
    a, b = load(source, start, LANES), load(source, start + LANES, LANES)
    store(out, 0, (a + 2) * b - 3 / (abs(a) + 1) - a / 4)
    store(
        out, LANES, where((a > 0) & (b <= a), rint(a), floor(b)) + (a < b) * 5 + (1 - (floor(a) == floor(b)))
    )
    store(out, 2 * LANES, minimum(a, 1) + maximum(a, b) + sqrt(abs(b)) + where(start >= 1, a, 0))
    store(out, 3 * LANES, with_bits(bits_of(abs(a) + 1) + 2**23))
    store(out, 4 * LANES, filled(sum_of(a), LANES) + largest(b) + maximum(source[0], 0))


@lean_kernel
def copy(target, at, source, count):
    copy_bytes(target, at, source, 0, count)


@pytest.mark.parametrize("start", [0, 3])
def test_compiled_vectors_work_as_numpy_does(start):
    source = np.random.default_rng(start).normal(0, 3, 2 * LANES + start).astype(np.float32)
    compiled, plain = np.zeros((2, 5 * LANES), np.float32)
    every_operation(source, start, compiled)
    every_operation.__wrapped__(source, start, plain)
    assert compiled == pytest.approx(plain, rel=1e-4, abs=1e-4)
    assert compiled[3 * LANES : 4 * LANES] == pytest.approx(2 * (abs(source[start:][:LANES]) + 1), rel=1e-4)


@is_checked
@pytest.mark.parametrize(("start", "room"), [(-1, 5 * LANES), (1, 5 * LANES), (0, 5 * LANES - 1)])
def test_a_vector_that_leaves_its_array_fails_the_bounds_check(start, room):
    with pytest.raises(IndexError):
        every_operation(np.ones(2 * LANES, np.float32), start, np.zeros(room, np.float32))


@is_checked
def test_a_copy_that_leaves_its_array_fails_the_bounds_check():
    target, source = np.zeros(8, np.uint8), np.arange(1, 7, dtype=np.uint8)
    copy(target, 2, source, 6)
    assert target.tolist() == [0, 0, 1, 2, 3, 4, 5, 6]
    with pytest.raises(IndexError):
        copy(target, 3, source, 6)


def test_aligned_zeros_start_on_a_cache_line():
    arrays = [aligned_zeros(count) for count in range(1, 40)]
    assert [(len(each), each.ctypes.data % 64) for each in arrays] == [(count, 0) for count in range(1, 40)]
