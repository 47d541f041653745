"""What a check reports."""

from dataclasses import dataclass
from typing import Any, Literal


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
