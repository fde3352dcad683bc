import gc
import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from wayfold.core.jit.kernels import kernel, lean_kernel
from wayfold.core.jit.separate import separate, slots


class Inner(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    weight: float


class Outer(NamedTuple):
    inner: Inner
    out: np.ndarray


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "")


@lean_kernel
def _weigh(outer, index):
    outer.out[index] = outer.inner.weight * (outer.inner.first[index] + outer.inner.third[index])


@lean_kernel
def _inner_of(outer):
    return outer.inner


def test_a_callee_reads_and_writes_through_a_nested_tuple():
    @kernel
    def weighed(inner):
        outer = Outer(inner, np.zeros(3, np.complex64))
        for index in range(3):
            _weigh(outer, index)
        return outer.out

    values = np.arange(3.0)
    assert weighed(Inner(values, values, 10 * values, 2.0)).tolist() == [0, 22, 44]
    assert "Reference" in str(_weigh.twin.signatures) and gc.isenabled()
    assert numba.njit(lambda: np.zeros(3, np.complex64))().tolist() == [0, 0, 0]


@lean_kernel
def _escaping(values):
    return _inner_of(Outer(Inner(values, values, values, 1.0), values))


def test_the_suite_checks_indexes():
    with pytest.raises(IndexError):
        kernel(lambda values: values[3])(np.ones(3))


def test_a_reference_cannot_outlive_its_frame():
    with pytest.raises(TypingError, match="its own frame"):
        kernel(lambda values: _escaping(values).weight)(np.ones(1))


@separate
@lean_kernel
def _first_weighed(inner, index) -> int:
    if index < 0:
        raise ValueError("negative")
    return int(inner.weight * inner.first[index])


@separate
@lean_kernel
def _broken(inner) -> None:
    inner.fourth[0] = 0


def _choose(inner, index):
    if index == 3:
        _broken(inner)
    return _first_weighed(inner, index)


def test_a_separate_kernel_is_compiled_only_when_reached_and_its_errors_come_through():
    inner = Inner(*[np.arange(3.0)] * 3, 2.0)
    for choose in (kernel(_choose), kernel(_choose)):  # the second is loaded from the cache
        assert choose(inner, 2) == 4
        assert [slot.is_compiled() for slot in slots if "_broken" in slot.symbol] == [False]
        with pytest.raises(ValueError, match="negative"):
            choose(inner, -1)
    with pytest.raises(TypingError, match="fourth"):
        choose(inner, 3)
    slots[:] = [slot for slot in slots if "_broken" not in slot.symbol]


def test_a_cache_that_names_a_type_which_has_gone_is_compiled_anew(tmp_path):
    (tmp_path / "main.py").write_text(
        "import importlib, sys\n"
        "from wayfold.core.jit.kernels import kernel\n"
        "@kernel\n"
        "def first(pair): return pair.left\n"
        "print(first(importlib.import_module(sys.argv[1]).Pair(3, 4)))\n"
    )
    for name in ("before", "after"):
        module = tmp_path / f"{name}.py"
        module.write_text("import collections\nPair = collections.namedtuple('Pair', 'left right')\n")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        assert (
            subprocess.check_output([sys.executable, tmp_path / "main.py", name], env=environment) == b"3\n"
        )
        module.unlink()


def test_the_engine_runs_uncompiled_with_the_same_visits(tmp_path):
    fixes = (
        f"{1_704_092_400 + 60 * minute + 900 * (minute // 40)},{52.5 + 0.05 * (minute // 40)},13.4\n"
        for minute in range(120)
    )
    (path := tmp_path / "ann.csv").write_text("time,lat,lon\n" + "".join(fixes))

    def printed(**variables):
        command = [sys.executable, "-m", "wayfold", "replay", path]
        output = subprocess.check_output(command, env=os.environ | variables, text=True)
        return [line.split()[:5] for line in output.splitlines()]

    assert printed(NUMBA_DISABLE_JIT="1") == printed()
    assert len(printed()) == 4
