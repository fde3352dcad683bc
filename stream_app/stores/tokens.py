"""Tokens that post for one user. Only their hashes are stored, so a backup lets nobody post."""

import time
from collections.abc import Callable
from hashlib import sha256
from secrets import token_hex

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.stores.base import Store, Versioned, decode_stored

PREFIX = "wf_"
MAX_TOKENS = 20  # of one user
_ID_LENGTH = 8


class Token(Versioned, frozen=True):
    digest: str
    user_id: str
    label: str
    created_ms: int

    @property
    def id(self) -> str:
        return self.digest[:_ID_LENGTH]


class _Tokens(Versioned, frozen=True):
    tokens: list[Token]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


class Tokens:
    """Each token is stored under its hash, and in its user's list. One swap changes both."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def find(self, secret: str) -> Token | None:
        stored = await self._store.get(f"token:{_digest(secret)}")
        return decode_stored(stored, Token) if stored else None

    async def of(self, user_id: str) -> list[Token]:
        return await self._change(user_id, lambda tokens: tokens)

    async def create(self, user_id: str, label: str = "") -> tuple[str, Token]:
        """The secret, which cannot be read again, and its entry. The user's other tokens stay valid."""
        secret = PREFIX + token_hex(16)
        token = Token(_digest(secret), user_id, label, time.time_ns() // 1_000_000)

        def add(tokens: list[Token]) -> list[Token]:
            if len(tokens) >= MAX_TOKENS:
                raise WayfoldError(f"a user has up to {MAX_TOKENS} tokens: revoke one first")
            return [*tokens, token]

        await self._change(user_id, add)
        return secret, token

    async def revoke(self, user_id: str, id_or_secret: str) -> None:
        def is_kept(token: Token) -> bool:
            return id_or_secret != token.id and _digest(id_or_secret) != token.digest

        if all(map(is_kept, await self._change(user_id, lambda tokens: list(filter(is_kept, tokens))))):
            raise WayfoldError("this user has no such token: --list shows their ids")

    async def erase(self, user_id: str, erased_ms: int) -> None:
        """An erasure may be replayed, and then spares the tokens that were made after it."""
        await self._change(user_id, lambda tokens: [each for each in tokens if each.created_ms > erased_ms])

    async def _change(self, user_id: str, change: Callable[[list[Token]], list[Token]]) -> list[Token]:
        """Return the user's tokens as they were before."""
        name = f"tokens:{_digest(user_id)}"
        while True:
            stored = await self._store.get(name)
            before = decode_stored(stored, _Tokens).tokens if stored else []
            if (after := change(before)) == before:
                return before
            values = {f"token:{each.digest}": b"" for each in before}
            values |= {f"token:{each.digest}": each.to_bytes() for each in after}
            values[name] = _Tokens(after).to_bytes() if after else b""
            if await self._store.swap(name, stored, values[name], values):
                return before
