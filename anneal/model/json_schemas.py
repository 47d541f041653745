"""The JSON Schemas of the file formats, for editors and other languages. `make schemas` writes them out."""

import json
from typing import Any

from pydantic import TypeAdapter

from anneal.features.procedures.procedure_file import ProcedureFile
from anneal.model.episode import Correction, Episode
from anneal.model.modules import GraphFile
from anneal.model.patch import Patch

FORMATS: dict[str, Any] = {
    "episode": Episode,
    "correction": Correction,
    "graph": GraphFile,
    "patch": Patch | list[Patch],
    "procedure": ProcedureFile,
}


def schema_files() -> dict[str, str]:
    """The name and text of each."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | TypeAdapter(kind).json_schema(), indent=2) + "\n"
        for name, kind in FORMATS.items()
    }
