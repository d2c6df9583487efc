"""icdcode.prepare, with the tokenising and the writing of records on Apache Beam.

Every worker must see --data_dir at the same path.
"""

from typing import Any

from icdcode import prepare
from icdcode.beam.settings import Engine
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task

GROUPS = (Engine, Source, Task, Hyperparameters, Output)


def main(
    engine: Engine, source: Source, task: Task, hyper: Hyperparameters, output: Output
) -> None:
    engine.check()

    def writer(*arguments: Any) -> Any:
        from icdcode.beam.records import write_records

        return write_records(engine, *arguments)

    prepare.main(source, task, hyper, output, writer)


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS)
