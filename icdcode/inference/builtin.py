"""The built-in ICD-10-CM model, as an ordinary run folder in the user's cache.

Only its small network is shipped. Its lexicon is laid out on first use, from the code set and our
word lists, and again whenever one of them or the user's own terms change.
"""

import dataclasses
import hashlib
import json
import logging
import shutil
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from icdcode.codes import release, tabular
from icdcode.codes.catalogue import code_set_date, describe
from icdcode.codes.label import CM
from icdcode.config.choice import ModelChoice
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.own_terms import read_own_terms
from icdcode.corpus.source import Task
from icdcode.inference.run_folder import RUN, RunInfo, read_run, write_run
from icdcode.rules.checks import official_checks
from icdcode.storage import private
from icdcode.storage.errors import InputError
from icdcode.storage.scratch import scratch_folder

_PACKAGES = ("codes", "text", "layers", "models", "rules", "inference")  # That shape the folder.
_KEPT = 4  # Folders in the cache. The least recently used one goes.

_log = logging.getLogger(__name__)


def resolved(choice: ModelChoice) -> ModelChoice:
    """The same choice, with `run_dir` naming the built-in model if it named none."""
    if choice.run_dir:
        return choice
    for flag, path in {"--terms": choice.terms, "--code_set": choice.code_set}.items():
        if path and not Path(path).expanduser().exists():
            raise InputError(f"{path} does not exist. Check {flag}.")
    cache = user_cache_path("icdcode", appauthor=False)
    folder = cache / f"builtin-{_digest(choice)}"
    if not _is_whole(folder):
        with FileLock(private.make_folder(cache) / ".lock", mode=0o600):
            if not _is_whole(folder):
                _make(folder, choice)
            by_age = sorted(cache.glob("builtin-*"), key=lambda path: -path.stat().st_mtime)
            for old in by_age[_KEPT:]:
                shutil.rmtree(old)
    folder.touch()
    return dataclasses.replace(choice, run_dir=str(folder), terms="", code_set="")


def _is_whole(folder: Path) -> bool:
    try:
        return bool(read_run(folder))
    except InputError:
        return False


def _digest(choice: ModelChoice) -> str:
    package = Path(__file__).parent.parent
    roots = [package / name for name in _PACKAGES]
    roots += [Path(path).expanduser() for path in (choice.terms, choice.code_set) if path]
    digest = hashlib.sha256(f"{version('simple-icd-10-cm')} {version('keras')}".encode())
    for root in roots:
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            if path.is_file() and path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _make(folder: Path, choice: ModelChoice) -> None:
    with tabular.using(release.read_code_set(choice.code_set)):
        own_terms = read_own_terms(choice.terms, [CM])
        _log.info("Setting up the built-in model, which takes some seconds this once.")
        import_tensorflow()
        from icdcode.inference.model_files import save_model_files
        from icdcode.models.evidence.guidelines import shipped
        from icdcode.models.evidence.untrained import untrained_model

        vocabulary, built = untrained_model(own_terms)
        with scratch_folder(folder.parent) as scratch:
            staging = private.make_folder(scratch / "model")
            save_model_files(staging, built.network, vocabulary)
            release.save_code_set(staging)
            files = [path for path in staging.iterdir() if not path.name.startswith(".")]
            settings = Hyperparameters().resolved()
            run = RunInfo(
                model=settings["model"],
                settings=settings,
                labels=list(built.untrained),
                descriptions=[describe(label) for label in built.untrained],
                trained=0,
                threshold=float(shipped()["threshold"]),
                precision_curve=json.loads(str(shipped()["precision_curve"])),
                synthetic=False,
                task=dataclasses.asdict(Task()),
                corpus_digest="",
                identity={},
                checksums={path.name: private.file_digest(path) for path in files},
                code_set=code_set_date(CM),
                checks=list(official_checks([CM])),
            )
            write_run(staging, run)
            for path in [*files, staging / RUN]:
                path.chmod(0o600)
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
