"""A server's stored reviews: where they are, and the token without which none is served."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from icdcode.review.database import Database
from icdcode.storage import private

TOKEN_FILE = "token"


@dataclass(frozen=True)
class Reviews:
    database: Database
    token: str


def open_reviews(folder: Path | None, token: str | None) -> Reviews:
    """Makes a token if none is given, and keeps it with the notes that it guards.

    So a page that was open when the server stopped can go on once the server is back.
    """
    kept = folder / TOKEN_FILE if folder else None
    if token is None and kept and kept.is_file():
        token = kept.read_text(encoding="utf-8").strip()
    made = secrets.token_urlsafe()

    def on_opening(folder: Path) -> None:
        if not token:
            private.write_text(folder / TOKEN_FILE, made)

    return Reviews(Database(folder, on_opening), token or made)
