"""icdcode.predict, with the model run on Apache Beam.

Every worker must see --run_dir, and the folder of --output, at the same paths.
"""

from icdcode.beam.settings import Engine
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.source import Source
from icdcode.predict import Listing, check_choices
from icdcode.reports.predictions.destination import Destination
from icdcode.storage.errors import InputError

GROUPS = (Engine, ModelChoice, Listing, Destination, Source)


def main(
    engine: Engine, use: ModelChoice, listing: Listing, destination: Destination, source: Source
) -> None:
    engine.check()
    if listing.text is not None or destination.path is None:
        raise InputError("On Beam, give --notes and an --output file, and no --text.")
    systems = check_choices(use, destination, source)

    from icdcode.beam.answers import predict_and_write
    from icdcode.reports.predictions.pipeline import read_notes

    notes = read_notes(source, systems)
    predict_and_write(engine, notes, use, destination, listing.top_k, listing.stay)


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS)
