from typing import Annotated, Literal

import msgpack
import msgspec
import numpy as np
import pytest
from msgspec import Meta, Struct

from wayfold.core.jit.encoding import Encoder, text
from wayfold.schemas.events import MAX_TEXT_BYTES
from wayfold.schemas.outputs import Digest, Time


class Item(Struct):
    name: str | None
    share: float


class Record(Struct, kw_only=True):
    schema: int = 1
    id: Digest
    kind: Literal["left", "came"]
    time: Time
    between: tuple[Time, Time] | None = None
    offset: int
    late: bool = False
    item: Item | None = None
    role: Literal["work", "home"] | None = None
    items: Annotated[list[Item], Meta(max_length=3)]


RECORDS = Encoder(Record)


def utf8(value):
    return np.frombuffer(bytearray(value.encode()), np.uint8)


def begun(encoder):
    draft = np.empty(encoder.draft_words, np.int64)
    return draft, encoder.begin.__wrapped__(draft)


def put(encoder, draft):
    out = np.empty(encoder.max_bytes, np.uint8)
    return out[: encoder.put.__wrapped__(out, 0, draft)].tobytes()


def least():
    draft, made = begun(RECORDS)
    made["id"], made["kind"], made["time"], made["offset"], made["items_count"] = (1, 255), 1, 86_400, -240, 0
    return draft, made


def test_what_is_left_unset_is_null_or_its_default():
    assert msgpack.unpackb(put(RECORDS, least()[0])) == {
        "schema": 1,
        "id": f"{1:016x}{255:016x}",
        "kind": "left",
        "time": "1970-01-02T00:00:00Z",
        "between": None,
        "offset": -240,
        "late": False,
        "item": None,
        "role": None,
        "items": [],
    }


def test_nested_values_and_the_longest_texts_come_back():
    draft, made = least()
    longest = "x" * MAX_TEXT_BYTES
    made["between"], made["late"], made["role"], made["items_count"] = (0, 61), True, 0, 3
    made["item"]["share"] = 0.0
    for index, name in enumerate([longest, "", "é"]):
        made["items"][index] = text(draft, utf8(name)), index / 2
    record = msgspec.msgpack.decode(put(RECORDS, draft), type=Record)
    assert record.between == ("1970-01-01T00:00:00Z", "1970-01-01T00:01:01Z")
    assert (record.late, record.role, record.item) == (True, "home", Item(None, 0))
    assert record.items == [Item(longest, 0), Item(None, 0.5), Item("é", 1)]


def test_a_record_may_have_more_than_fifteen_fields():
    fields = {f"field_{number}": number for number in range(40)}
    encoder = Encoder(msgspec.defstruct("Wide", [(name, int, number) for name, number in fields.items()]))
    assert msgpack.unpackb(put(encoder, begun(encoder)[0])) == fields


@pytest.mark.parametrize(("field", "value"), [("items_count", 1), ("items_count", 4), ("kind", 2)])
def test_a_field_that_is_forgotten_or_out_of_range_raises(field, value):
    draft, made = least()
    made[field] = value
    with pytest.raises(ValueError, match="of an output"):
        put(RECORDS, draft)
