"""Where compiled kernels are kept, and when they are out of date."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401  (it defines symbols that compiled code may use)

_PACKAGE = Path(__file__).parents[2]


@cache
def source_digest() -> bytes:
    """Of everything that a kernel can read. By itself, numba notices a change only in the caller's file."""
    digest = sha256(b"checked" if config.BOUNDSCHECK else b"")
    for folder in ("core", "schemas"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


def _stamped(locator: type) -> type:
    return type(locator.__name__, (locator,), {"get_source_stamp": lambda _: source_digest()})


class _Folders(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = tuple(
        map(
            _stamped,
            (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator, caching.UserWideCacheLocator),
        )
    )


class _Index(caching.IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        """numba unpickles even a stale index, whose types an upgrade may have removed."""
        try:
            return super()._load_index()
        except ImportError, AttributeError:
            return {}


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Folders

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Index(self._cache_path, self._impl.filename_base, source_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all that it can compile, SciPy too, which a short command feels."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def holds(self, signature: Any) -> bool:
        """Without waiting for the compiler's lock."""
        return any(key[0] == signature for key in self._cache_file._load_index())
