"""What the team has to do and has done: batches, admissions and acceptance rates."""

from collections import Counter, defaultdict
from typing import Any, Literal

from icdcode.review.database import Database

Show = Literal["todo", "done", "flagged", "all"]
_CONDITIONS = {"todo": "NOT done", "done": "done", "flagged": "flagged", "all": "1"}


def batch_list(database: Database) -> list[dict[str, Any]]:
    """Newest first, each with its counts of admissions: `total`, `done` and `flagged`."""
    with database.reading() as sql:
        return list(map(dict, sql.execute("SELECT * FROM batches ORDER BY number DESC")))


def admissions(
    database: Database, show: Show, batch: int | None, search: str, limit: int
) -> list[dict[str, Any]]:
    """Those whose id or patient holds `search`: an exact id first, and then by priority."""
    columns = "number, id, done, flagged, coder, model != '' AS advised"
    wanted = f"{_CONDITIONS[show]} AND batch = coalesce(:batch, batch)"
    values = {"batch": batch, "id": search, "part": search.casefold(), "limit": limit}
    with database.reading() as sql:
        exact = sql.execute(f"SELECT {columns} FROM admissions WHERE id = :id AND {wanted}", values)
        found = exact.fetchall()
        found += sql.execute(
            f"SELECT {columns} FROM admissions INDEXED BY worklist"
            f" WHERE {wanted} AND instr(searched, :part) ORDER BY priority, number LIMIT :limit",
            values,
        )
    return list({row["number"]: dict(row) for row in found}.values())[:limit]


def unadvised(database: Database, model: str, after: int, limit: int) -> list[int]:
    """The next unfinished admissions that this model has not read."""
    with database.reading() as sql:
        found = sql.execute(
            "SELECT number FROM admissions WHERE number > ? AND NOT done AND model != ?"
            " ORDER BY number LIMIT ?",
            [after, model, limit],
        )
        return [number for (number,) in found]


def outcomes(database: Database, batch: int | None) -> dict[str, Counter[str]]:
    """How often each code was accepted or rejected as a suggestion, and added without one."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with database.reading() as sql:
        found = sql.execute(
            "SELECT code, outcome, count FROM tally WHERE count AND batch = coalesce(?, batch)",
            [batch],
        ).fetchall()
    for key, outcome, count in found:
        counts[key][outcome] += count
    return counts
