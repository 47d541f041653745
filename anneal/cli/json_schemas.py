"""The JSON Schemas of the file formats, for editors and other languages. `make schemas` writes them out."""

import json
from typing import Any

from pydantic import Field, TypeAdapter, create_model

from anneal.features.procedures.format import CompiledProcedure
from anneal.features.procedures.procedure_file import ProcedureFile
from anneal.model import modules
from anneal.model.episode import Correction, Episode
from anneal.model.patch import Patch

GraphFile = create_model(
    "GraphFile",
    __base__=modules.GraphFile,
    __doc__=modules.GraphFile.__doc__,
    program=(CompiledProcedure | None, Field(default=None, description="Written by `anneal sop compile`.")),
)
"""The core holds `program` as plain data. The published schema spells it out."""

FORMATS: dict[str, Any] = {
    "episode": Episode,
    "correction": Correction,
    "graph": GraphFile,
    "patch": Patch | list[Patch],
    "procedure": ProcedureFile,
}


def schema_files() -> dict[str, str]:
    """The file name and text of each schema."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | TypeAdapter(kind).json_schema(), indent=2) + "\n"
        for name, kind in FORMATS.items()
    }
