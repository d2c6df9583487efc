"""icdcode.predict, with the model run on Apache Beam.

Every worker must see --run_dir, and the folder of --output, at the same paths.
"""

from pathlib import Path

from icdcode import cli
from icdcode.beam.settings import Engine
from icdcode.corpus.source import Source
from icdcode.errors import InputError
from icdcode.outputs.destination import Destination
from icdcode.predict import Asked
from icdcode.run_folder import read_run
from icdcode.settings import Use

GROUPS = (Engine, Use, Asked, Destination, Source)


def main(engine: Engine, use: Use, asked: Asked, destination: Destination, source: Source) -> None:
    engine.check()
    if asked.text is not None or destination.path is None:
        raise InputError("On Beam, give --notes and an --output file, and no --text.")
    run = read_run(use.run_dir)
    destination.check(source.files(), Path(use.run_dir).expanduser())

    from icdcode.beam.answers import code_and_write
    from icdcode.outputs.coding import read_notes

    uncoded = read_notes(source, run.systems)
    code_and_write(engine, uncoded, use, destination, asked.top_k, asked.stay)


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS)
