"""The server, and the tokens that open it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

from anneal.cli import demo
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.services import access, episodes, signing_keys
from anneal.services.status import overview
from anneal.services.workspace import Workspace
from anneal.text import listed

app = new_app()
token_app = new_app("Make, list and revoke the tokens that open the server.")
EVERYWHERE = ("0.0.0.0", "::", "")


@command(app)
def serve(
    options: Options,
    host: Annotated[str, Option(envvar="ANNEAL_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="ANNEAL_PORT", min=0, max=65535, help="0 takes any free one.")] = 8700,
    monitor: Annotated[bool, Option(help="Advance and roll back canaries, as `anneal monitor` does.")] = True,
) -> None:
    """Serve the review pages and the API. The first start makes an admin token, and prints it once."""
    from anneal.server.listener import listen, run  # the token commands need no web framework

    with listen(host, port) as listener, Workspace(options.folder, create=True) as workspace:
        with workspace.writing() as tx:
            token = access.first_token(tx)
        shown = "localhost" if host in EVERYWHERE else f"[{host}]" if ":" in host else host
        url = f"http://{shown}:{listener.getsockname()[1]}"
        _say_what_is_served(workspace, error=options.as_json)
        if not options.printed({"url": url, "token": token}):
            say("Serving on ", (url, "bold"))
            if token:
                say(f"This admin token is shown only now: {token}")
                say(f"Log in: {url}/login#{token}")
            else:
                folder = shlex.quote(str(workspace.folder))
                say(f"For a token to log in with: anneal token create NAME --role reviewer --workspace {folder}")
        print(end="", flush=True)
        with suppress(KeyboardInterrupt):
            run(workspace, listener, monitor=monitor)


def _say_what_is_served(workspace: Workspace, *, error: bool) -> None:
    with workspace.reading() as tx:
        held = overview(tx)
        is_empty = len(held.processes) <= 1 and not held.tally and not episodes.count(tx)
    say("Workspace: ", (str(workspace.folder.absolute()), "bold"), error=error)
    if not workspace.database.is_sqlite:
        say(f"Its data is in the shared database {workspace.database.name} (ANNEAL_DATABASE_URL).", error=error)
    if not is_empty:
        say(f"Processes: {listed(held.processes)}", error=error)
    elif (demo.FOLDER / demo.MARKER).exists():
        say(f"It has no episodes or patches. For the demo's: anneal serve --workspace {demo.FOLDER}", error=error)
    else:
        say("It has no episodes or patches yet. `--workspace` names another.", error=error)


@command(token_app)
def create(
    options: Options,
    name: Annotated[str, Argument(help="The person or agent, as the audit log will name them.")],
    role: Annotated[str, Option(help=f"One of: {', '.join(access.ROLES)}.")],
) -> None:
    """Make a token, and print it once."""
    with options.writing() as tx:
        token = access.create_token(tx, name, role)
    if not options.printed({"name": name, "role": role, "token": token}):
        print(token)
        say("Keep it now: only its hash is stored.", error=True)


@command(token_app)
def list_(options: Options) -> None:
    """List the tokens, and the public key that bundles are signed with."""
    with options.reading() as tx:
        every, key, older = listing = access.token_list(tx)
    if options.printed(listing.to_data()):
        return
    if every:
        table(["id", "name", "role", "made", "revoked"], ([cell or "" for cell in token] for token in every))
    say(f"Public key: {key}" if key else "There is no token. Next: anneal token create NAME --role ROLE")
    _say_older(older)


def _say_older(tokens: Sequence[Any]) -> None:
    if tokens:
        say(f"Still on an earlier key: {listed((f'{token.name} ({token.id})' for token in tokens), limit=20)}.")


@command(token_app)
def revoke(
    options: Options, name: Annotated[str, Argument(help="A token's id, or a name for all its tokens.")]
) -> None:
    """Revoke tokens, on every server."""
    with options.writing() as tx:
        revoked = access.revoke(tx, name)
    if not options.printed({"revoked": [token._asdict() for token in revoked]}):
        for token in revoked:
            say(f"Revoked {token.id}, the {token.role} token of {token.name}.")


@command(token_app, "rotate-key")
def rotate_key(options: Options) -> None:
    """Make a new signing key for new tokens. Older tokens keep theirs until `retire-keys`."""
    with options.writing() as tx:
        change = signing_keys.rotate(tx)
    if not options.printed({"public_key": change.public_key, "earlier_keys": change.earlier_keys}):
        say(f"Public key: {change.public_key}")
        _say_older(change.older_tokens)
        say("Next: give each agent a new token, revoke its old one, and run `anneal token retire-keys`.")


@command(token_app, "retire-keys")
def retire_keys(
    options: Options,
    force: Annotated[bool, Option("--force", help="Even if an agent's token still ends with one.")] = False,
) -> None:
    """Delete the signing keys from before the last rotation."""
    with options.writing() as tx:
        change = signing_keys.retire(tx, force=force)
    if not options.printed({"public_key": change.public_key, "retired": change.earlier_keys}):
        say(f"Retired {listed(change.earlier_keys)}." if change.earlier_keys else "There is no earlier key.")
