"""What the conversions have in common. All of them work on plain JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from anneal.adapters.conversation import Message
from anneal.errors import InputError

Body = dict[str, Any]

NATIVE = "anneal_native"
"""The key under which a chat message keeps what it was made from, such as images and signed reasoning."""
ESCALATION = "anneal_escalation"


class ModelApi(ABC):
    """Reading raises `InputError` for a request, and `ValueError` for an answer, that holds anything unknown."""

    unjudged: tuple[str, ...] = ()
    """The keys by which a request has the provider act, or answer in a form that cannot be judged."""

    def tools(self, request: Body) -> list[str]:
        """The names of the request's tools, if all that it asks for can be judged."""
        extra = request.get("extra_body") or {}  # merged into the request after it has been checked
        for key in ("model", "messages", "input", "tools", "n", "stream", *self.unjudged):
            if key in extra:
                raise InputError(f"ANNEAL cannot govern `{key}` inside `extra_body`", hint="give it at the top level")
        for key in self.unjudged:
            if request.get(key) not in (None, False, []):
                hint = "use text and function tools, and send the whole conversation with each request"
                raise InputError(f"ANNEAL cannot govern a request with `{key}`", hint=hint)
        if request.get("n") not in (None, 1):
            raise InputError("ANNEAL governs one choice a request", hint="leave out `n`")
        if not isinstance(model := request.get("model"), str) or "," in model:
            raise InputError("ANNEAL governs one model a request", hint="name one, and the others as `fallbacks`")
        if not isinstance(request.get("stream"), bool | None):
            raise InputError("`stream` is not understood", hint="give true or false")
        names = [self.tool_name(tool) for tool in request.get("tools") or ()]
        if not all(isinstance(name, str) for name in names):
            raise InputError("ANNEAL can judge only the calls of function tools", hint="leave out the others")
        return [str(name) for name in names]

    @abstractmethod
    def tool_name(self, tool: Body) -> str | None:
        """None unless the client runs the tool, and its arguments are JSON."""

    @abstractmethod
    def read(self, request: Body) -> list[Message]:
        """The request's conversation."""

    @abstractmethod
    def write(self, request: Body, messages: Sequence[Message]) -> Body:
        """The keys to change in the request, so that it asks with these messages."""

    @abstractmethod
    def draft(self, answer: Body) -> Message:
        """The model's message."""

    @abstractmethod
    def answer(self, last: Body, message: Message, escalation: Body | None) -> Body:
        """The keys to change in an answer, so that it holds this message. `last` is the model's latest answer."""

    @abstractmethod
    def events(self, answer: Body) -> Iterator[Body]:
        """A whole answer, as the events of a stream."""

    def wants_json(self, request: Body) -> bool:
        """Whether the client would fail on plain text, and can be given a refusal in its place."""
        return False


def tool_call(id: str, name: str, arguments: str) -> Message:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def unknown_part(kind: object) -> InputError:
    hint = "send the whole conversation, as messages, function calls and their results"
    return InputError(f"ANNEAL cannot govern a conversation that holds {str(kind)[:40]!r}", hint=hint)
