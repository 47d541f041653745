"""What a check reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from anneal.errors import RefusedError


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    severity: Literal["error", "warning"]
    patches: tuple[str, ...]
    message: str
    witness: dict[str, Any] | None = None
    """Facts under which the fault shows, confirmed by the reference evaluator."""
    hint: str | None = None
    place: str | None = None
    """`file:line`, where the patch came from a file."""

    def to_data(self) -> dict[str, Any]:
        optional = {name: value for name in ("witness", "hint", "place") if (value := getattr(self, name)) is not None}
        data = {"check": self.check, "severity": self.severity, "patches": list(self.patches), "message": self.message}
        return data | optional


class FindingsError(RefusedError):
    """A refusal that rests on findings."""

    def __init__(self, message: str, findings: Sequence[Finding], hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.findings = findings
