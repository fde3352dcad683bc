"""Output records written by kernels, with everything derived from the record's schema.

A kernel begins a row that has the schema's fields, fills it, and puts it out as msgpack:

    made = begin_prediction(draft)
    made["user_id"], made["time"] = text(draft, user_id), arrival_s
    end = put_prediction(out, at, draft)

Every value is one 64-bit word. Text is what `text` returns, a `Time` is in epoch seconds, a `Digest` is two
words, a literal is its index among the sorted choices, and a list `next` has its length in `next_count`.
What is left unset, NaN or empty takes its default or is null; if it may be neither, the kernel raises.
"""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from msgspec import inspect

from wayfold.core.jit.intrinsics import BLOCK_BYTES
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.jit.packing import (
    FALSE,
    NIL,
    TRUE,
    put_array_head,
    put_blocks,
    put_byte,
    put_bytes,
    put_float,
    put_hex_digits,
    put_integer,
    put_text_head,
    put_time,
)
from wayfold.schemas.events import MAX_TEXT_BYTES

UNSET = int(np.float64(np.nan).view(np.int64))
_TEXT, _TIME, _FLOAT, _INTEGER, _BOOLEAN, _DIGEST, _LIST, _CHOICE, _LITERAL, _OPTIONAL, _ITEM = range(11)
_SCALARS = {
    inspect.StrType: _TEXT,
    inspect.FloatType: _FLOAT,
    inspect.IntType: _INTEGER,
    inspect.BoolType: _BOOLEAN,
}
_MAX_VALUE_BYTES = 34  # of any value but text
_TEXT_END = 0  # the word of a draft that counts its bytes in use; the row follows, then the text

# Each step copies its literal bytes, then writes a word or decides whether to jump.
_STEP = np.dtype(
    [(name, "<u4") for name in ("kind", "word", "number", "jump", "may_be_null", "literal", "literal_end")]
)
_NUMBER, _JUMP, _MAY_BE_NULL = 2, 3, 4


class Encoder:
    """`begin` and `put` are kernels. A draft is `draft_words` of int64, and any encoder's that is as long."""

    def __init__(self, struct: type[msgspec.Struct]) -> None:
        self._steps: list[list[int]] = []
        self._literals = bytearray()
        self._blank = [0]
        self._text_bytes = 0
        self.row = self._add(inspect.type_info(struct))
        self._step(_LITERAL)
        self._blank[_TEXT_END] = 8 * len(self._blank)
        self.draft_words = len(self._blank) + (self._text_bytes + BLOCK_BYTES) // 8 + 1
        self._literals += bytes(BLOCK_BYTES)
        self.max_bytes = len(self._literals) + _MAX_VALUE_BYTES * len(self._steps) + self._text_bytes
        self.begin, self.put = self._kernels()

    def _step(self, kind: int, number: int = 0, word: int | None = None) -> list[int]:
        """Add a step, whose literal is what has been added to them since the last."""
        literal = self._steps[-1][-1] if self._steps else 0
        word = len(self._blank) if word is None else word
        self._steps.append([kind, word, number, 0, False, literal, len(self._literals)])
        return self._steps[-1]

    def _value(self, kind: int, words: int = 1, number: int = 0) -> None:
        self._step(kind, number)
        self._blank += [UNSET] * words

    def _land(self, *jumps: list[int]) -> None:
        self._step(_LITERAL)
        for jump in jumps:
            jump[_JUMP] = len(self._steps)

    def _add(self, kind: inspect.Type) -> np.dtype[Any]:
        """Add the steps that write a value, and return its dtype in the row."""
        match kind:
            case inspect.Metadata(extra={"is": "time"}):
                self._value(_TIME)
            case inspect.Metadata(extra={"is": "digest"}):
                self._value(_DIGEST, words=2)
                return np.dtype(("<i8", 2))
            case inspect.Metadata():
                return self._add(kind.type)
            case inspect.UnionType(
                types=(inspect.StructType() | inspect.TupleType() as inner, inspect.NoneType())
            ):
                optional = self._step(_OPTIONAL)
                dtype = self._add(inner)
                optional[_NUMBER] = dtype.itemsize // 8
                self._land(optional)
                return dtype
            case inspect.UnionType(types=(inner, inspect.NoneType())):
                first, dtype = len(self._steps), self._add(inner)
                self._steps[first][_MAY_BE_NULL] = True
                return dtype
            case inspect.StructType():
                return self._add_struct(kind)
            case inspect.TupleType():
                self._literals += msgspec.msgpack.encode([0] * len(kind.item_types))[: -len(kind.item_types)]
                [dtype] = set(map(self._add, kind.item_types))
                return np.dtype((dtype, len(kind.item_types)))
            case inspect.LiteralType():
                self._add_choices(sorted(kind.values))
            case _:
                self._value(_SCALARS[type(kind)])
                self._text_bytes += MAX_TEXT_BYTES * isinstance(kind, inspect.StrType)
        return np.dtype("<f8" if isinstance(kind, inspect.FloatType) else "<i8")

    def _add_choices(self, choices: list[Any]) -> None:
        """Each choice is the literal of one of the steps that follow, which are otherwise skipped."""
        self._value(_CHOICE, number=len(choices) - 1)
        for choice in choices:
            self._literals += msgspec.msgpack.encode(choice)
            self._step(_LITERAL)

    def _add_struct(self, struct: inspect.StructType) -> np.dtype[Any]:
        self._literals += msgspec.msgpack.encode(dict.fromkeys(range(len(struct.fields))))[
            : -2 * len(struct.fields)
        ]
        fields: list[tuple[Any, ...]] = []
        for field in struct.fields:
            self._literals += msgspec.msgpack.encode(field.encode_name)
            word, kind = len(self._blank), field.type
            kind = kind.type if isinstance(kind, inspect.Metadata) and not kind.extra else kind
            if isinstance(kind, inspect.ListType):
                fields += [(f"{field.name}_count", "<i8"), (field.name, self._add_list(kind))]
                continue
            fields.append((field.name, self._add(kind)))
            if isinstance(field.default, int):
                self._blank[word] = field.default
        return np.dtype(fields)

    def _add_list(self, kind: inspect.ListType) -> np.dtype[Any]:
        assert kind.max_length, "a list needs a `max_length`"
        word, jumps = len(self._blank), []
        self._value(_LIST, number=kind.max_length)
        for index in range(kind.max_length):
            jumps.append(self._step(_ITEM, index, word))
            dtype = self._add(kind.item_type)
        self._land(*jumps)
        return np.dtype((dtype, kind.max_length))

    def _kernels(self) -> tuple[Callable[[Array], Row], Callable[[Array, int, Array], int]]:
        steps, row = np.array(list(map(tuple, self._steps)), _STEP), self.row
        literals, blank = np.frombuffer(self._literals, np.uint8), np.array(self._blank, np.int64)
        draft_words = self.draft_words

        @lean_kernel
        def begin(draft: Array) -> Row:
            if len(draft) < draft_words:
                raise ValueError("the draft is too short for this record")
            for word in range(len(blank)):
                draft[word] = blank[word]
            return draft[1 : len(blank)].view(row)[0]

        @lean_kernel
        def put(out: Array, at: int, draft: Array) -> int:
            return _put_row(out, at, draft, steps, literals)

        return begin, put


@lean_kernel
def text(draft: Array, value: Array) -> int:
    """Keep UTF-8 bytes in the draft, and return the word that stands for them."""
    if len(value) == 0:
        return UNSET
    start = draft[_TEXT_END]
    if len(value) > MAX_TEXT_BYTES or start + len(value) + BLOCK_BYTES > 8 * len(draft):
        raise ValueError("a text is too long for its record")
    draft[_TEXT_END] = put_bytes(draft.view(np.uint8), start, value)
    return int(start << 32 | draft[_TEXT_END])


@lean_kernel
def _put_row(out: Array, at: int, draft: Array, steps: Array, literals: Array) -> int:
    index = 0
    while index < len(steps):
        step = steps[uint64(index)]
        kind, number = step["kind"], int64(step["number"])
        index += 1
        at = put_blocks(out, at, literals, step["literal"], step["literal_end"])
        if kind < _LITERAL:
            value = draft[step["word"]]
            if value == UNSET and step["may_be_null"]:
                at = put_byte(out, at, NIL)
            else:
                at = _put_value(out, at, kind, draft, step["word"], number)
                if kind == _CHOICE:
                    chosen = steps[index + value]
                    at = put_blocks(out, at, literals, chosen["literal"], chosen["literal_end"])
            index += number + 1 if kind == _CHOICE else 0
        elif kind == _OPTIONAL:
            is_set = False
            for word in draft[step["word"] : step["word"] + number]:
                is_set |= word != UNSET
            if not is_set:
                at, index = put_byte(out, at, NIL), int64(step["jump"])
        elif kind == _ITEM and draft[step["word"]] <= number:
            index = int64(step["jump"])
    return at


@lean_kernel
def _put_value(out: Array, at: int, kind: int, draft: Array, word: int, most: int) -> int:
    value = draft[uint64(word)]
    if value == UNSET:
        raise ValueError("a required field of an output was not set")
    if kind == _TEXT:
        start, end = value >> 32, value & 0xFFFF_FFFF
        return put_blocks(out, put_text_head(out, at, end - start), draft.view(np.uint8), start, end)
    if kind == _TIME:
        return put_time(out, at, value)
    if kind == _FLOAT:
        return put_float(out, at, draft.view(np.float64)[word])
    if kind == _INTEGER:
        return put_integer(out, at, value)
    if kind == _BOOLEAN:
        return put_byte(out, at, TRUE if value else FALSE)
    if kind == _DIGEST:
        return put_hex_digits(out, put_hex_digits(out, put_text_head(out, at, 32), value), draft[word + 1])
    if not 0 <= value <= most:
        raise ValueError("a list of an output is too long, or a choice is unknown")
    return put_array_head(out, at, value) if kind == _LIST else at
