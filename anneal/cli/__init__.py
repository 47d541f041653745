"""The command line: a thin front on `anneal.services`."""

import gc
import sys
from io import TextIOWrapper


def main() -> None:
    gc.disable()  # importing makes many objects and little garbage; `app` turns it on again before a command runs
    if sys.argv[1:3] == ["hook", "run"]:
        gc.freeze()
        from anneal.features.coding import hook

        if hook.takes(sys.argv[3:]):
            flags = dict(zip(sys.argv[3::2], sys.argv[4::2], strict=True))
            sys.exit(hook.run(flags.get("--workspace"), flags.get("--process")))

    from anneal.cli.app import app

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every episode
    app(prog_name="anneal")
