"""What every command shares: absl flags in, frozen settings out, and one message for a mistake."""

import csv
import dataclasses
import io
import logging
import numbers
import os
import signal
import sys
import textwrap
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from absl import flags

from icdcode.config.options import Options
from icdcode.config.quiet import take_over_process
from icdcode.storage.errors import InputError

_DEFINE: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    tuple: flags.DEFINE_list,
}


def run(doc: str | None, main: Callable[..., None], *groups: type[Options]) -> None:
    """Parses the command line into one instance of each group, and calls `main` with them."""
    os.umask(0o077)
    take_over_process()
    for stop in [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP")]:
        if signal.getsignal(stop) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(stop, lambda number, _: sys.exit(128 + number))  # Tidies up on the way.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log = logging.StreamHandler()
    for package in ("icdcode", "tuning"):
        logger = logging.getLogger(package)
        logger.addHandler(log)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        if {"-h", "--help", "--helpfull"} & set(sys.argv):
            print(_help(doc or "", groups))
        else:
            main(*parse(sys.argv[1:], *groups))
    except BrokenPipeError:
        os._exit(1)  # The reader left, as `head` does; flushing would only raise again.
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: Memory ran out. Free some, or split the longest notes, and run again.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


def parse(arguments: Sequence[str], *groups: type[Options]) -> list[Any]:
    """One instance of each group from flags, which may include `--flagfile`."""
    values = flags.FlagValues()
    for group in groups:
        for field in dataclasses.fields(group):
            _DEFINE[_kind(field)[0]](field.name, None, field.metadata["help"], flag_values=values)
    try:
        extra = values(["icdcode", *arguments])[1:]
    except flags.Error as error:
        raise InputError(f"{str(error).rstrip('.')}. See --help.") from None
    if extra:
        raise InputError(f"Unexpected argument {extra[0]!r}. Write flags as --name=value.")
    return [
        group(
            **{
                field.name: _value(field, values[field.name].value)
                for field in dataclasses.fields(group)
                if values[field.name].value is not None
            }
        )
        for group in groups
    ]


def from_keywords(keywords: Mapping[str, Any], *groups: type[Options]) -> list[Any]:
    """Parses Python's keywords as the flags that they stand for, so that mistakes read the same."""
    fields = {field.name: field for group in groups for field in dataclasses.fields(group)}
    arguments = []
    for name, value in keywords.items():
        if name not in fields:
            raise InputError(f"There is no setting {name!r}. See icdcode.train's --help.")
        if isinstance(value, list | tuple) and _kind(fields[name])[0] is tuple:
            row = io.StringIO()  # Quoted as absl expects, since an item may hold a comma.
            csv.writer(row, lineterminator="").writerow(value)
            arguments.append(f"--{name}={row.getvalue()}")
        elif isinstance(value, str | os.PathLike | numbers.Number):
            arguments.append(f"--{name}={value}")
        elif value is not None:
            raise InputError(f"--{name} cannot be a {type(value).__name__}. See --help.")
    return parse(arguments, *groups)


def _kind(field: dataclasses.Field[Any]) -> tuple[Any, Any]:
    """The field's type without `| None`, and the type of its items if it is a tuple."""
    kind = field.type
    if isinstance(kind, types.UnionType):
        kind = typing.get_args(kind)[0]
    return (tuple, typing.get_args(kind)[0]) if typing.get_origin(kind) is tuple else (kind, None)


def _value(field: dataclasses.Field[Any], parsed: Any) -> Any:
    kind, item = _kind(field)
    try:
        return tuple(map(item, parsed)) if kind is tuple else parsed
    except ValueError:
        raise InputError(
            f"--{field.name} takes numbers separated by commas; received {','.join(parsed)!r}."
        ) from None


def _help(doc: str, groups: Sequence[type[Options]]) -> str:
    lines = [doc.strip(), "", "  --flagfile", "      A file of flags, one to a line."]
    for group in groups:
        lines += ["", (group.__doc__ or "").strip().splitlines()[0]]
        for field in dataclasses.fields(group):
            text, default = field.metadata["help"], field.default
            if field.metadata["choices"]:
                text += f" One of: {', '.join(field.metadata['choices'])}."
            if default not in (None, "", ()):
                shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
                text += f" Default: {shown}."
            lines += [f"  --{field.name}", textwrap.indent(textwrap.fill(text, 90), " " * 6)]
    return "\n".join(lines)
