"""What the English words of a category say about a place's role.

A check-in has no length, so an evening at a bar looks like a night at home, and a coffee like a shift.
"""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.rows import id_range

# Later ones overrule earlier ones, as in "Home Goods Store" and "College Residence Hall".
UNKNOWN, INSTITUTION, DWELLING, VENUE = range(4)
_WORDS = {
    INSTITUTION: "office work workplace coworking factory warehouse school college university academic"
    " library hospital medical clinic government bank church temple mosque synagogue",
    DWELLING: "home house housing apartment condo flat dorm dormitory residence residential",
    VENUE: "bar pub brewery nightclub club lounge restaurant diner joint food pizza sandwich deli bakery"
    " cafe caf coffee tea gym fitness yoga pool athletic stadium station subway metro rail train bus tram"
    " ferry bridge road parking airport park playground plaza beach outdoors theater theatre cinema opera"
    " music museum entertainment shop store market supermarket grocery mall pharmacy salon laundry",
}
_LETTERS = 7  # of a word that are compared, which fit one integer
_CODES, _KINDS = np.array(
    [(int.from_bytes(word[:_LETTERS].encode()), kind) for kind in _WORDS for word in _WORDS[kind].split()]
).T.copy()
_A, _Z, _LOWER_CASE_BIT = ord("a"), ord("z"), 0x20


@lean_kernel
def venue_kind(place: Row, text: Array) -> int:
    start = id_range(place)[1]
    end, kind, code, letters = start + int64(place["category_bytes"]), UNKNOWN, 0, 0
    for at in range(start, end + 1):
        letter = int64(text[at]) | _LOWER_CASE_BIT if at < end else 0
        if _A <= letter <= _Z:
            code, letters = (code << 8 | letter if letters < _LETTERS else code), letters + 1
        elif letters:
            for index in range(len(_CODES)):
                kind = max(kind, _KINDS[index] * (_CODES[index] == code))
            code = letters = 0
    return kind
