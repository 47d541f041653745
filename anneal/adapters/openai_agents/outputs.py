"""The forms of a tool's output: what conditions read in each, and how the model is told of a rewrite or a failure."""

import ast
import json
import re
from contextlib import suppress
from contextvars import ContextVar
from inspect import isawaitable
from typing import Any

from agents import FunctionTool, ItemHelpers

from anneal.adapters.actions import Result
from anneal.conditions.values import UNKNOWN, read_result
from anneal.model.trajectory import ERROR_PATTERN, text_of
from anneal.runtime.snapshot import as_text

FAILURE = re.compile(
    rf"{ERROR_PATTERN}|An error occurred while running the tool\.|Tool execution was not approved\."
    r"|Tool '[^']*' (timed out after|not found\.)"
)
"""How an output begins if its call failed. The SDK's items have no flag for that."""
LONGEST_REPR = 1_000_000

_REPR = re.compile(r"[\[{(]|\w+[(=]|<\w+\.\w+: |(True|False|None)$")
_NOT_PYTHON = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|(?<!,)( )(?=\w+=)|<\w+\.\w+: |>""")
_WRAPPERS: dict[str, Any] = {"UUID": str, "PosixPath": str, "Decimal": float}

mcp_answers: ContextVar[list[Any]] = ContextVar("anneal_mcp_answers")


class _McpListener:
    """A server's `custom_data_extractor`: the one place where the SDK shows `isError` and the structured content."""

    def __init__(self, extractor: Any) -> None:
        self._extractor = extractor

    async def __call__(self, answer: Any) -> Any:
        mcp_answers.get([]).append(answer)
        data = self._extractor(answer) if self._extractor else None
        return await data if isawaitable(data) else data


def listen_to_mcp(tool: FunctionTool) -> None:
    server: Any = tool._mcp_server_ref and tool._mcp_server_ref()
    if server is not None and not isinstance(own := getattr(server, "custom_data_extractor", None), _McpListener):
        server.custom_data_extractor = _McpListener(own)


def result_of(output: Any, mcp_answer: Any = None) -> Result:
    parts = ItemHelpers._convert_tool_output_as_structured(output)
    value = output if parts is None else text_of(parts)
    if mcp_answer and mcp_answer.is_error:
        return Result(value or "", error=True, native=output or "")
    if mcp_answer and mcp_answer.structured_content is not None and not isinstance(output, str):
        structured = dict(mcp_answer.structured_content)
        value = structured["result"] if structured.keys() == {"result"} else structured
    return Result(value, native=output)


def marked_failed(text: str) -> str:
    return text if FAILURE.match(text) else f"Error: {text}"


def for_model(result: Result) -> Any:
    """The output, beginning with whatever a later turn needs in order to read it back."""
    opening = result.note + ("Error: " if result.error and not FAILURE.match(as_text(result.value)) else "")
    if not opening:
        return result.native
    if ItemHelpers._convert_tool_output_as_structured(result.native) is None:
        return opening + as_text(result.native)
    parts = result.native if isinstance(result.native, list | tuple) else [result.native]
    return [{"type": "text", "text": opening}, *parts]


def read_back(text: str) -> Any:
    """The SDK keeps a result that is no text as Python prints it. This gives its JSON, or its data if part is lost."""
    if len(text) > LONGEST_REPR or not _REPR.match(text) or read_result(text) is not text:
        return text
    source = _NOT_PYTHON.sub(lambda found: found[1] or (", " if found[2] else ""), text)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        source = f"Model({source})" if re.match(r"\w+=", source) else source
        if (value := _value(ast.parse(source, mode="eval").body)) is not UNKNOWN:
            with suppress(TypeError):
                return json.dumps(value)
            return value
    return text


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys, values):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Call(ast.Name(name), [ast.Constant(str(text))], []) if name in _WRAPPERS:
            return _WRAPPERS[name](text)
        case ast.Call(ast.Name(), [], fields) if fields:
            return {field.arg: _value(field.value) for field in fields}
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    return UNKNOWN
