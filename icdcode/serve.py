"""Serves a model: a review page at /, an HTTP API at /v1/, and its description at /docs.

    python -m icdcode.serve
    python -m icdcode.serve --run_dir=runs/demo --notes=march.xlsx

Notes that are opened for review, and the coders' decisions, are stored in --reviews behind a
token. /v1/predict stores nothing, and no note is ever logged.
"""

import logging
from pathlib import Path

from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.source import Source
from icdcode.inference.builtin import resolved
from icdcode.inference.run_folder import read_run
from icdcode.web.reviews import open_reviews
from icdcode.web.settings import Serving


def main(use: ModelChoice, serving: Serving, source: Source) -> None:
    token, tls, folder = serving.token(), serving.tls(), serving.reviews_folder(use.run_dir)
    with serving.bind() as listener:
        reviews, use = open_reviews(folder, token), resolved(use)
        run = read_run(use.run_dir)
        if source.notes:
            from icdcode.web.intake import take_in

            name = "Standard input" if source.notes == "-" else Path(source.notes).absolute().name
            logging.getLogger("icdcode").info(take_in(reviews.database, name, source, run.systems))

        from icdcode.web.server import serve

        serve(use, serving, token, tls, listener, reviews)


if __name__ == "__main__":
    cli.run(__doc__, main, ModelChoice, Serving, Source)
