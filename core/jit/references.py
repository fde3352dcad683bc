"""Large named tuples, passed between kernels by their address.

numba passes a tuple as all the fields of all its arrays, which for a model is hundreds of arguments at each
call. A `Reference` reads as its tuple does, and points into the frame of the kernel that made it.
"""

from typing import Any
from zlib import crc32

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model

_LEAST_ARRAYS = 3


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return f"Reference_{crc32(self.name.encode())}", ()

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == self.target else None


def _count(kind: Any, wanted: Any) -> int:
    return (
        sum(_count(each, wanted) for each in kind)
        if isinstance(kind, types.BaseTuple)
        else isinstance(kind, wanted)
    )


def as_passed(kind: Any) -> Any:
    """A tuple whose members are all alike stays a value, since it may be indexed."""
    is_large = isinstance(kind, types.NamedTuple) and _count(kind, types.Array | Reference) >= _LEAST_ARRAYS
    return Reference(kind) if is_large else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        fields = kind.target.fields
        return as_passed(kind.target[fields.index(name)]) if name in fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _member(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    member, address = kind.target[index], cgutils.gep_inbounds(builder, address, 0, index)
    if as_passed(member) != member:
        return address
    return impl_ret_borrowed(context, builder, member, builder.load(address))


@lower_cast(types.NamedTuple, Reference)  # type: ignore[untyped-decorator]
def _address_of(context: Any, builder: Any, _: Any, kind: Reference, value: Any) -> Any:
    if _count(context.fndesc.restype, Reference):
        raise TypingError(f"{context.fndesc.qualname} might return a reference into its own frame")
    return cgutils.alloca_once_value(builder, value)
