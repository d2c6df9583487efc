"""This process's part in a search, from keras-tuner's environment variables."""

import os
from dataclasses import dataclass

from icdcode.storage.errors import InputError

_VARIABLES = ("KERASTUNER_TUNER_ID", "KERASTUNER_ORACLE_IP", "KERASTUNER_ORACLE_PORT")


@dataclass(frozen=True)
class Role:
    """A search that runs alone has no address, and opens no port."""

    name: str = "alone"
    address: str = ""

    @property
    def is_worker(self) -> bool:
        return bool(self.address) and "chief" not in self.name


def read_role() -> Role:
    if "KERASTUNER_ORACLE_IP" not in os.environ:
        return Role()
    if missing := [name for name in _VARIABLES if not os.environ.get(name)]:
        raise InputError(f"A search with a chief and workers needs {' and '.join(missing)} set.")
    name, host, port = (os.environ[name] for name in _VARIABLES)
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise InputError(f"KERASTUNER_ORACLE_PORT must be from 1 to 65535; received {port!r}.")
    return Role(name, f"{host}:{port}")
