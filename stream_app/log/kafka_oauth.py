"""Tokens for SASL OAUTHBEARER, by the client credentials grant of OAuth 2 (RFC 6749, section 4.4)."""

import asyncio
import threading
import time
from base64 import b64encode
from functools import cache
from http.client import HTTPException
from ssl import create_default_context
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import aiokafka.abc
import aiokafka.errors
import kafka.net.sasl.oauth
import msgspec

from wayfold.stream_app.settings import KafkaSettings
from wayfold.stream_app.stores.base import UnavailableError

_USED_SHARE = 0.8  # of a token's life, so that none expires on its way to a broker


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class Tokens(kafka.net.sasl.oauth.AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._token, self._renew_s = "", 0.0

    def token(self) -> str:
        with self._lock:
            if (now_s := time.time()) >= self._renew_s:
                grant = self._request()
                self._token, self._renew_s = grant.access_token, now_s + _USED_SHARE * grant.expires_in
            return self._token

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.kafka_oauth_extensions)

    def _request(self) -> _Grant:
        settings = self._settings
        scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
        form = urlencode({"grant_type": "client_credentials", **scope}).encode()
        request = Request(settings.kafka_oauth_url or "", form, {"Accept": "application/json"})
        client = ":".join(
            quote_plus(part or "") for part in (settings.kafka_username, settings.kafka_password)
        )
        request.add_unredirected_header("Authorization", f"Basic {b64encode(client.encode()).decode()}")
        trusted = create_default_context()
        try:
            if settings.kafka_ca_file:
                trusted.load_verify_locations(settings.kafka_ca_file)
            with urlopen(request, timeout=settings.kafka_timeout_s, context=trusted) as reply:
                return msgspec.json.decode(reply.read(), type=_Grant, strict=False)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise UnavailableError(f"cannot get a token for Kafka from {request.host}: {error}") from None


class AsyncTokens(aiokafka.abc.AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except UnavailableError as error:  # any other kind would end aiokafka's own tasks for good
            raise aiokafka.errors.KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions()


@cache
def tokens_for(settings: KafkaSettings) -> Tokens:
    """All of a process's clients share one token."""
    return Tokens(settings)
