"""What the commands share that have a model draft a file or a patch."""

from pathlib import Path
from typing import Annotated

from typer import Option

from anneal.errors import InputError
from anneal.graphs.definitions import tools_in
from anneal.model.documents import Document
from anneal.model.graph import Tool
from anneal.runtime.files import read_text
from anneal.runtime.llm import RETRIES, AnswerCache, Model, model_named

ANSWER_SECONDS, ANSWER_TOKENS = 300, 8000  # a graph of a hundred nodes, from a slow model
COMMAND_TOKENS = 1_000_000

ModelName = Annotated[str, Option(help="A litellm model.")]
MaxTokens = Annotated[int, Option(min=1, help="The most tokens to spend on the model, requests and answers together.")]


def read_tools(file: Path) -> dict[str, Tool]:
    return tools_in(Document(str(file), read_text(file)))


def drafting_model(name: str, budget: int, workspace: Path) -> Model:
    """The answers are kept in the workspace, if it exists."""
    cache = AnswerCache(workspace)
    return model_named(
        name, timeout=ANSWER_SECONDS, max_tokens=ANSWER_TOKENS, retries=RETRIES, budget=budget, cache=cache
    )


def expect_new_file(output: Path) -> Path:
    """Refuse a file that exists, which may hold a person's edits. Call it before paying for the model's answer."""
    if output.exists():
        raise InputError("the file is there already", place=str(output), hint="name another, or remove it")
    if not output.parent.is_dir():
        raise InputError("there is no such folder", place=str(output.parent), hint="make it first")
    return output
