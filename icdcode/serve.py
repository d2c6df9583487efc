"""Serves a trained model: a review page at /, an HTTP API at /v1/, and its description at /docs.

    python -m icdcode.serve --run_dir=runs/demo --port=8000

It stores and logs no note.
"""

from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.inference.run_folder import read_run
from icdcode.web.settings import Serving


def main(use: ModelChoice, serving: Serving) -> None:
    token, tls = serving.token(), serving.tls()
    read_run(use.run_dir)
    with serving.bind() as listener:
        from icdcode.web.server import serve

        serve(use, serving, token, tls, listener)


if __name__ == "__main__":
    cli.run(__doc__, main, ModelChoice, Serving)
