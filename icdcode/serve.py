"""Serves a trained model: a review page at /, an HTTP API at /v1/, and its description at /docs.

    python -m icdcode.serve --run_dir=runs/demo --port=8000

It stores and logs no note.
"""

from icdcode import cli
from icdcode.run_folder import read_run
from icdcode.settings import Use
from icdcode.web.settings import Serving


def main(use: Use, serving: Serving) -> None:
    token, tls = serving.token(), serving.tls()
    read_run(use.run_dir)
    with serving.bind() as listener:
        from icdcode.web.server import serve

        serve(use, serving, token, tls, listener)


if __name__ == "__main__":
    cli.run(__doc__, main, Use, Serving)
