"""Where compiled kernels are kept, and when they are out of date."""

import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from re import MULTILINE, findall

from numba.core import caching


@cache
def _source_digest(path: Path) -> bytes:
    source = path.read_bytes()
    digest = sha256(source)
    for package, name in findall(r"^from ((?:core|schemas)[\w.]*) import (\w*)", source.decode(), MULTILINE):
        module = sys.modules.get(f"{package}.{name}") or sys.modules[package]
        digest.update(_source_digest(Path(module.__file__ or "")))
    return digest.digest()


class _StampedWithImports:
    """numba inlines kernels across files, but by itself notices a change only in the caller's file."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _source_digest(Path(self._py_file))


class ChosenFolder(_StampedWithImports, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class BesideSource(_StampedWithImports, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class UserFolder(_StampedWithImports, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


LOCATORS = ",".join(f"{__name__}.{locator.__name__}" for locator in (ChosenFolder, BesideSource, UserFolder))
