"""Where the server listens and whom it answers. Importing this loads no web framework."""

import ipaddress
import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError

TOKEN_VARIABLE = "ICDCODE_TOKEN"
SHORTEST_TOKEN = 16
MOST_NOTES = 20_000
REVIEWS_FOLDER = "icdcode-reviews"
_MAKE_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Serving(Options):
    """The server."""

    reviews: str = option(
        "",
        f"The folder of stored reviews; 'none' keeps nothing. By default {REVIEWS_FOLDER}, beside "
        "the run's folder, or in the working directory for the built-in model.",
    )
    host: str = option("127.0.0.1", "The address to listen on. All but loopback need a token.")
    port: int = option(8000, "The port to listen on; 0 takes a free one.", low=0, high=65535)
    token_file: str | None = option(
        None, f"A file with the token that clients must send; or set {TOKEN_VARIABLE}."
    )
    allowed_hosts: tuple[str, ...] = option(
        (), "Names by which clients reach the server, as through a proxy. They need a token."
    )
    tls_certificate: str | None = option(None, "A PEM certificate, to serve HTTPS.")
    tls_key: str | None = option(None, "The certificate's PEM key, if it is in its own file.")
    top_k: int = option(10, "Codes listed where a request does not say.", low=0)
    max_notes: int = option(1000, "Most notes in a request.", low=1, high=MOST_NOTES)
    max_megabytes: int = option(10, "Largest request.", low=1, high=1000)
    max_upload_megabytes: int = option(500, "Largest batch opened on the page.", low=1)
    max_waiting: int = option(256, "Most requests in progress; more get a 503.", low=1)

    @property
    def on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def reviews_folder(self, run_dir: str) -> Path | None:
        """Runs that share a parent folder share their reviews, which so outlast any one model."""
        if self.reviews == "none":
            return None
        beside = Path(run_dir).expanduser().resolve().parent if run_dir else Path.cwd()
        return (
            Path(self.reviews).expanduser().resolve() if self.reviews else beside / REVIEWS_FOLDER
        )

    def token(self) -> str | None:
        """The token, which is never a flag: other users of a machine can read command lines."""
        token = os.environ.get(TOKEN_VARIABLE) or None
        if self.token_file:
            token = Path(self.token_file).expanduser().read_text("utf-8-sig", errors="replace")
        if token is None:
            if self.on_loopback and not self.allowed_hosts:
                return None
            raise InputError(
                "Other machines could reach this server, so it needs a token in --token_file or "
                f"{TOKEN_VARIABLE}. {_MAKE_TOKEN}"
            )
        token = token.strip()
        if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
            raise InputError(
                f"The token must be one line of at least {SHORTEST_TOKEN} ASCII characters. "
                + _MAKE_TOKEN
            )
        return token

    def tls(self) -> ssl.SSLContext | None:
        if not (self.tls_certificate or self.tls_key):
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        key = Path(self.tls_key).expanduser() if self.tls_key else None
        try:
            context.load_cert_chain(Path(self.tls_certificate or "").expanduser(), key)
        except OSError:
            raise InputError(
                "Give --tls_certificate a PEM certificate, and --tls_key the key that matches it."
            ) from None
        return context

    def hosts(self) -> frozenset[str] | None:
        """The names that a Host header may have; None is any, where the token alone decides."""
        if not (self.on_loopback or self.allowed_hosts):
            return None
        names = {"localhost", "127.0.0.1", "::1", self.host, *self.allowed_hosts}
        return frozenset(name.lower() for name in names)

    def bind(self) -> socket.socket:
        """Takes the port, but does not listen yet: that waits until the model is warm."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        # On Windows this option would let two servers share a port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        try:
            listener.bind((self.host, self.port))
        except OSError as error:
            listener.close()
            raise InputError(
                f"Cannot listen on {self.host}, port {self.port}: {error.strerror}. "
                "Choose another --port or --host."
            ) from None
        return listener
