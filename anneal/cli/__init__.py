"""The command line: a thin front on `anneal.services`."""

import gc
import sys
from io import TextIOWrapper


def main() -> None:
    gc.disable()  # importing makes many objects and little garbage; `app` turns it on again before a command runs
    if sys.argv[1:3] == ["hook", "run"]:
        gc.freeze()
        from anneal.features.coding.resident import client

        if client.takes(sys.argv[3:]):
            sys.exit(client.run(sys.argv[3:]))

    from anneal.cli.app import app

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every episode
    app(prog_name="anneal")
