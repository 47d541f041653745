"""Where a workspace keeps its published bundles, its spools, and its answers to escalated calls."""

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
