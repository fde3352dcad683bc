import msgspec
import pytest

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import Event, decode_record
from wayfold.schemas.nesting import MAX_NESTING


def nested(levels):
    extra = []
    for _ in range(levels - 2):
        extra = [extra]
    return {"user_id": "a", "time": 1, "extra": extra}


@pytest.mark.parametrize("encode", [msgspec.json.encode, msgspec.msgpack.encode])
def test_the_limit_is_exact(encode):
    assert decode_record(encode(nested(MAX_NESTING))) == Event("a", 1)
    with pytest.raises(RejectionError) as caught:
        decode_record(encode(nested(MAX_NESTING + 1)))
    assert caught.value.reason == Reason.TOO_DEEP


@pytest.mark.parametrize("encode", [msgspec.json.encode, msgspec.msgpack.encode])
def test_brackets_in_text_and_side_by_side_are_no_depth(encode):
    record = {"user_id": "a", "time": 1, "note": "[я" * 500, "extra": [[1]] * 500}
    assert decode_record(encode(record)) == Event("a", 1)


@pytest.mark.parametrize(
    "value", [b'{"x":' + b"[" * 16_000, b"\x81\xa1x" + b"\x91" * 16_000], ids=["json", "msgpack"]
)
def test_nesting_past_the_interpreters_stack(value):
    with pytest.raises(RejectionError) as caught:
        decode_record(value)
    assert caught.value.reason == Reason.TOO_DEEP


def test_a_number_does_not_get_round_the_limit_on_ids():
    with pytest.raises(RejectionError, match="over 256 characters"):
        decode_record(b'{"user_id": ' + b"9" * 257 + b', "time": 1}')
