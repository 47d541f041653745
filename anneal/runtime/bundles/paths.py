"""Where a workspace keeps its published bundles, its spools, and its answers to escalated calls."""

import re
from pathlib import Path
from urllib.parse import quote


def bundle_path(workspace: Path, process: str) -> Path:
    return workspace / "bundles" / f"{quote(process, safe='')}.json"


def spool_path(workspace: Path, process: str) -> Path:
    return workspace / "spool" / bundle_path(workspace, process).stem.replace(".", "%2E")


def answers_path(workspace: Path, process: str) -> Path:
    return workspace / "inbox" / spool_path(workspace, process).name


def default_pointer(workspace: Path) -> Path:
    """The file that holds the name of the default process."""
    return workspace / "bundles" / "default-process"


def revision_in(path: Path) -> int | None:
    """The revision of a bundle file, from its first bytes; None where there is no such file."""
    try:
        with path.open("rb") as file:
            found = re.search(rb',"revision":(\d+),', file.read(4096))
    except OSError:
        return None
    return int(found[1]) if found else None
