"""Where a node listens for HTTP, and who may use it."""

import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, NamedTuple

from msgspec import Meta

from wayfold.schemas.errors import WayfoldError

DEFAULT_PORT = 6066
MIN_TOKEN_LENGTH = 16
_TILE_URL = r"\Ahttps?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?/\S*\{z\}\S*\Z"


class HttpSettings(NamedTuple):
    host: Annotated[
        str, Meta(min_length=1, description="Address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1"
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65_535)] | None,
        Meta(description=f"Port to listen on, {DEFAULT_PORT} by default; 0 for any free one."),
    ] = None
    token: Annotated[
        str | None, Meta(description="Token for every route. Prefer the variable: other users can see flags.")
    ] = None
    post_token: Annotated[str | None, Meta(description="Token that can only post events.")] = None
    metrics_token: Annotated[str | None, Meta(description="Token that can only read /metrics.")] = None
    tile_url: Annotated[
        Annotated[str, Meta(pattern=_TILE_URL)] | None,
        Meta(description="Map tiles, as https://HOST/{z}/{x}/{y}.png. That host learns what is looked at."),
    ] = None

    def tokens(self) -> list[str]:
        return [each for each in (self.token, self.post_token, self.metrics_token) if each is not None]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def listen(settings: HttpSettings, or_any_port: bool = False) -> socket.socket:
    """Requests wait on this socket until the server is up. `or_any_port` applies if no port was chosen."""
    host, tokens = settings.host, settings.tokens()
    if not tokens and not is_loopback(host):
        raise WayfoldError(f"listening on {host} needs a token: set WAYFOLD_TOKEN (`openssl rand -hex 24`)")
    if not all(re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", token) for token in tokens):
        raise WayfoldError(f"a token is {MIN_TOKEN_LENGTH} or more ASCII characters, with no spaces")
    if len(set(tokens)) < len(tokens):
        raise WayfoldError("the tokens must differ, or one that is handed out could do more than it should")
    port = DEFAULT_PORT if settings.port is None else settings.port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if or_any_port and settings.port is None:
            return listen(settings._replace(port=0))
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise WayfoldError(f"cannot listen on {host} port {port} ({cause}): see --host and --port") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
