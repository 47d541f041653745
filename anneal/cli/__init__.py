"""The command line: a thin front on `anneal.workspace`."""

import sys
from io import TextIOWrapper


def main() -> None:
    from anneal.cli.app import app

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every episode
    app(prog_name="anneal")
