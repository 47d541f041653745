"""A check's report as Markdown for a pull request.

All that comes from a file or an episode stands in a code span, where it makes no link, mention, image or markup.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from anneal.console.terminal import styled
from anneal.console.views import brief
from anneal.govern.replay import Impact
from anneal.model.english import sentence
from anneal.model.findings import Finding
from anneal.services.check_reports import CheckReport
from anneal.services.sync_plans import SyncPlan
from anneal.text import counted

SECTION_BYTES = 18_000  # three of them fit into a comment on GitHub, which may have 65,536 characters
SPAN_CHARACTERS = 500


def markdown(report: CheckReport, tally: str) -> str:
    failed = any(finding.severity == "error" for finding in report.findings)
    parts = [f"## Patch check {'failed' if failed else 'passed'}", tally]
    if report.findings:
        errors_first = sorted(report.findings, key=lambda finding: finding.severity != "error")
        parts += ["### Findings", _bullets([_finding(finding) for finding in errors_first])]
    if report.plan:
        parts += ["### What a sync would do", _bullets(list(_steps(report.plan))) or "Nothing."]
    impact = report.impact
    parts += [
        "### What would flip",
        *(_flips(impact) if isinstance(impact, Impact) else [impact]),
        report.left_out or "",
    ]
    return "\n\n".join(filter(None, parts))


def _code(text: str) -> str:
    text = styled(brief(text, SPAN_CHARACTERS)).plain
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"{fence}{text}{fence}"


def _bullets(items: Sequence[str]) -> str:
    lines, size = list[str](), 0
    for item in items:
        if (size := size + len(item.encode()) + 3) > SECTION_BYTES:
            lines.append(f"- and {len(items) - len(lines):,} more, which --json lists")
            break
        lines.append(f"- {item}")
    return "\n".join(lines)


def _finding(finding: Finding) -> str:
    place = f" at {_code(finding.place)}" if finding.place else ""
    hint = f"\n  - {_code(finding.hint)}" if finding.hint else ""
    return f"**{finding.severity}** {_code(finding.check)}{place}: {_code(finding.message)}{hint}"


def _steps(plan: SyncPlan) -> Iterator[str]:
    for action in ("retire", "withdraw", "propose", "differs"):
        for step in plan.steps[action]:
            patch = step.version.patch if step.version else step.file and step.file.patch
            wording = f"\n  - {_code(sentence(patch.rule))}" if patch else ""
            yield f"**{action}** {_code(step.label)}: {_code(step.reason)}{wording}"


def _flips(impact: Impact) -> list[str]:
    figures = " ".join(replace(impact, flips=(), to_open={}).summary())
    rest = impact.flipped - len(impact.flips)
    flips = [_code(str(flip)) for flip in impact.flips]
    return [figures, _bullets([*flips, f"and {counted(rest, 'other decision')}"] if rest > 0 else flips)]
