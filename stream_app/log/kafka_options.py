"""What kafka-python's and aiokafka's clients share: how they connect, and how their errors read."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiokafka.errors
import kafka.errors

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.log.kafka_oauth import AsyncTokens, tokens_for
from wayfold.stream_app.settings import KafkaSettings
from wayfold.stream_app.stores.base import STORE_FORMAT, UnavailableError, honouring_cancellation

CLIENT_ID = f"wayfold-{STORE_FORMAT}"  # by which a worker knows those of another release


class _LastComplaint(logging.Handler):
    """kafka-python only logs why it cannot connect, and then raises a bare timeout."""

    cause: object = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception) and not isinstance(argument, kafka.errors.KafkaTimeoutError):
                # The deadline cuts the last try short, which says less than the tries before.
                is_cut_short = isinstance(argument, kafka.errors.RequestTimedOutError)
                self.cause = (is_cut_short and self.cause) or argument


_complaint = _LastComplaint()
# The clients log every retry, several times a second. What fails for long reaches `reaching` instead.
for _name, _handler in ("kafka", _complaint), ("aiokafka", logging.NullHandler()):
    logging.getLogger(_name).addHandler(_handler)
    logging.getLogger(_name).propagate = False


def client_options(settings: KafkaSettings, is_async: bool = False) -> dict[str, Any]:
    brokers = [broker.strip() for broker in settings.kafka.split(",")]
    for broker in brokers:
        host, _, port = broker.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise WayfoldError("--kafka must be HOST:PORT, or several with commas between them")
    options: dict[str, Any] = {
        "bootstrap_servers": brokers,
        "client_id": CLIENT_ID,
        "request_timeout_ms": int(1000 * settings.kafka_timeout_s),
    }
    protocol = "PLAINTEXT"
    if settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file:
        protocol, options["ssl_context"] = "SSL", _tls_context(settings)
    if (settings.kafka_username is None) != (settings.kafka_password is None):
        raise WayfoldError("--kafka-username and --kafka-password go together")
    if settings.kafka_oauth_url or settings.kafka_sasl_mechanism == "OAUTHBEARER":
        if not (settings.kafka_oauth_url and settings.kafka_username):
            raise WayfoldError("OAUTHBEARER needs --kafka-oauth-url, --kafka-username and --kafka-password")
        protocol, tokens = f"SASL_{protocol}", tokens_for(settings)
        options["sasl_mechanism"] = "OAUTHBEARER"
        options["sasl_oauth_token_provider"] = AsyncTokens(tokens) if is_async else tokens
    elif settings.kafka_username is not None:
        protocol = f"SASL_{protocol}"
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
    return options | {"security_protocol": protocol}


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise WayfoldError(f"cannot read the PEM files for Kafka's TLS: {error}") from None
    return context


@contextmanager
def reaching(settings: KafkaSettings) -> Iterator[None]:
    _complaint.cause = None
    try:
        with honouring_cancellation():
            yield
    except aiokafka.errors.InvalidSessionTimeoutError:
        raise WayfoldError(
            "Kafka refuses this --session-timeout-s: it must lie between the brokers' "
            "group.min.session.timeout.ms (6 s by default) and group.max.session.timeout.ms"
        ) from None
    except (kafka.errors.KafkaError, aiokafka.errors.KafkaError, OSError) as error:
        is_bare = isinstance(error, kafka.errors.KafkaTimeoutError)
        cause = " ".join(str((is_bare and _complaint.cause) or error).split()) or type(error).__name__
        if is_bare and "disconnected" in cause:  # kafka-python drops a reply that comes with the hang-up
            cause += ", as when authentication fails or the TLS settings differ"
        raise UnavailableError(f"cannot use Kafka at {settings.kafka}: {cause}") from None
