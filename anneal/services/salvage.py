"""Settings to go on with in an emergency, when `settings.yaml` has a fault."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from anneal.errors import InputError
from anneal.model.documents import Document
from anneal.runtime.files import reading
from anneal.runtime.recording.masker import DEFAULT_FIELDS
from anneal.services.settings import FILE, Settings

_BEFORE_KEY = re.compile(r"^(?=[^\s#-][^\n]*:)", re.MULTILINE)
_PUBLISHED = re.compile(r',"revision":\d+,"settings":')


def salvaged_settings(folder: Path) -> Settings:
    """Each key of the file that is valid by itself; for the others what was last published, or else the default.

    A field is masked if a bundle masks it or the file names it, however badly.
    """
    published = list(_published(folder))
    try:
        with reading(folder / FILE):
            text = (folder / FILE).read_bytes().decode("utf-8-sig", errors="ignore").replace("\0", "")
    except InputError:
        if not published:
            raise  # nothing says what must be masked
        text = ""
    blocks = _BEFORE_KEY.split(re.sub(r"(?m)(^|\s)#.*", "", text))
    data: dict[str, Any] = {}
    masked = [field for settings in published for field in settings.masked_fields]
    for settings in published:
        data |= settings.model_dump(exclude_unset=True, exclude={"masked_fields"})
    for block in blocks:
        try:
            valid = Settings.of(next(iter(Document(FILE, block).roots), None) or {})
        except InputError:
            masked += _fields_named(block)
        else:
            data |= valid.model_dump(exclude_unset=True)
            masked += valid.masked_fields if "masked_fields" in valid.model_fields_set else ()
    if not (published or "masked_fields" in data):
        masked += DEFAULT_FIELDS
    return Settings.of(data).model_copy(update={"masked_fields": list(dict.fromkeys(masked))})


def _fields_named(block: str) -> list[str]:
    """The words after what looks like `masked_fields`, in a part of the file that is not valid."""
    found = re.search(r"(?:mask|_fields)\w*(.*)", block, re.IGNORECASE | re.DOTALL)
    return re.findall(r"[^\W\d][\w.-]*", found[1]) if found else []


def _published(folder: Path) -> Iterator[Settings]:
    """What each bundle holds of the settings, oldest first. They stand at its start, so a cut file still has them."""
    for path in sorted((folder / "bundles").glob("*.json"), key=lambda path: path.stat().st_mtime):
        with suppress(OSError, ValueError, LookupError, TypeError):
            text = path.read_text(encoding="utf-8", errors="replace")
            if found := _PUBLISHED.search(text):
                held, _ = json.JSONDecoder().raw_decode(text, found.end())
                data = {key: held[key] for key in ("error_pattern", "approval_seconds") if key in held}
                chat = {"returns": held["returns"]} if "returns" in held else {}
                chat["record"] = held.get("record_sessions", True)
                yield Settings.of(data | {"masked_fields": held["mask"]["fields"], "chat": chat})
