"""The command line: a thin front on `anneal.workspace`."""


def main() -> None:
    from anneal.cli.app import app

    app(prog_name="anneal")
