"""What the hooks of one `agent.run` tell each other."""

from dataclasses import dataclass, field
from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_ai.tool_manager import ToolManager

from anneal.adapters.actions import AllowedCall

KEY = "anneal"
"""Of what is kept in the metadata of messages, for a later request that has only the history."""


@dataclass
class AgentRunState:
    manager: ToolManager[Any] | None = None
    may_end: bool = False
    """Whether the model's latest message has passed the finish rules."""
    handover: str | None = None
    """The text of that message, if it was ANNEAL's own."""
    response: ModelResponse | None = None
    """The message whose calls are being made."""
    made: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By call id, the `tool` and `args` that really ran, and the `result` of an output function."""
    notes: dict[str, str] = field(default_factory=dict)
    """By call id, the note of a rewrite that the result is still to get."""
    deferred: dict[str, AllowedCall] = field(default_factory=dict)
    """By call id, the calls whose results come from the host."""
    envelope: Any = None
    """The latest output as the model wrote it."""

    def output_processor(self, tool: str) -> Any:
        assert self.manager is not None and self.manager.tools is not None
        return self.manager.tools[tool].toolset.processors[tool]  # type: ignore[attr-defined]

    def runs_a_function(self, output_tool: str) -> bool:
        return bool(self.output_processor(output_tool).get_output_context(_AnySchema, mode="tool").has_function)

    def kept(self, call_id: str) -> dict[str, Any]:
        """What the history holds of a call that was paused or deferred."""
        metadata = (self.response and self.response.metadata) or {}
        return dict(metadata.get(KEY, {}).get(call_id, {}))

    def keep(self, call_id: str, **facts: Any) -> None:
        if self.response:
            metadata = self.response.metadata or {}
            self.response.metadata = metadata | {KEY: metadata.get(KEY, {}) | {call_id: self.kept(call_id) | facts}}


class _AnySchema:
    """Hooks are not given the output schema, and nothing that is read from it here depends on it."""

    allows_text = allows_image = allows_deferred_tools = False
