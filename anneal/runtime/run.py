"""One run of an agent: told what happens, and asked before each step."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from threading import Lock
from typing import Any

from anneal.model.decide import STOPS, Decision, Matches, decide
from anneal.model.facts import Facts, Step, updated
from anneal.model.values import MISSING, read_args, read_result
from anneal.runtime.history import IndexedHistory
from anneal.runtime.perception import Perception
from anneal.runtime.route import Route
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import snapshot

Args = Mapping[str, Any] | str


class Run:
    """Made by `Interceptor.start`. Its methods may be called from any thread."""

    def __init__(
        self,
        book: Rulebook,
        id: str,
        context: dict[str, Any],
        unit: str,
        now: Any = None,
        perception: Perception | None = None,
    ) -> None:
        """`unit` picks the canary arms. `now` stops the clock, for replay."""
        self.id = id
        self._book, self._unit, self._now = book, unit, now
        self._perception = perception
        self._lock = Lock()
        self._history = IndexedHistory()
        self._facts = Facts(context=context, history=self._history, similar=book.similar)
        if book.machine:
            self._facts.classes = book.machine.classes
        self._route = Route(book.machine, book.edited_graph(unit) if book.edits else None)

    def user_said(self, text: str) -> None:
        with self._lock:
            self._facts.user_text = text
        if self._perception:
            self.update_context(self._perception.read(text))

    def agent_said(self, text: str) -> None:
        """Record a message that reached the user."""

    def update_context(self, changes: Mapping[str, Any]) -> None:
        """Set these top-level keys of the context."""
        with self._lock:
            self._facts.context = updated(self._facts.context, {key: snapshot(v) for key, v in changes.items()})

    def enter(self, state: str) -> None:
        """Name the state that the run is in, whatever the graph would have inferred."""
        with self._lock:
            self._route.enter(state)

    def before_model(self) -> Decision:
        """Ask before a model call. `rewrite` gives the call to make without asking the model."""
        with self._lock:
            return self._judge("model", None, MISSING, MISSING)

    def before_tool(self, tool: str, args: Args, *, call_id: str | None = None) -> Decision:
        """Judge a call. If it may go ahead it counts as in flight, until `after_tool` or `cancel`."""
        sent = args if type(args) is dict else read_args(args if isinstance(args, str) else snapshot(args))
        with self._lock:
            decision = self._judge("tool", tool, sent, MISSING)
            if decision.kind not in STOPS and decision.tool is not None:
                made = sent if decision.args is None else decision.args
                self._history.in_flight.append((call_id, decision.tool, self._typed(decision.tool, made)))
            return decision

    def after_tool(
        self, tool: str, args: Args, result: Any = None, error: bool = False, *, call_id: str | None = None
    ) -> None:
        """Record what really ran, whether it was allowed or not."""
        step = Step(tool, self._typed(tool, read_args(snapshot(args))), read_result(snapshot(result)))
        with self._lock:
            self._history.land(call_id, tool, step.args)
            if not error:
                self._route.advance(tool, self._moment(step.args, MISSING))
                self._history.add(step)

    def cancel(self, call_id: str) -> None:
        """Say that a call which was let through will not be made after all."""
        with self._lock:
            self._history.land(call_id, None, MISSING)

    def before_reply(self, text: str) -> Decision:
        """Judge a message on its way to the user."""
        with self._lock:
            return self._judge("reply", None, MISSING, text)

    def before_finish(self, reply: str | None = None) -> Decision:
        """Ask whether the agent may stop, with `reply` as its last word."""
        with self._lock:
            return self._judge("finish", None, MISSING, MISSING if reply is None else reply)

    def finish(self, outcome: str | None = None) -> None:
        """End the run."""

    def _facts_at(self, tool: str, args: Args) -> Facts:
        """What conditions would read for this call, for explaining a decision."""
        facts = replace(self._moment(self._typed(tool, read_args(args)), MISSING))
        return replace(facts, state=self._route.state(facts))

    def _typed(self, tool: str, args: Any) -> Any:
        coerce = self._book.coercions.get(tool)
        return coerce(args) if coerce else args

    def _moment(self, args: Any, reply: Any) -> Facts:
        facts = self._facts
        facts.args, facts.reply = args, reply
        if self._book.reads_now:
            facts.now = self._now or datetime.now(UTC).isoformat()
        if self._book.reads_state:
            facts.state = self._route.state(facts)
        return facts

    def _judge(self, moment: str, tool: str | None, args: Any, reply: Any) -> Decision:
        facts = self._moment(args, reply)
        decision = decide(self._find, moment, tool, facts, self._typed)
        if self._route.edits and moment in ("tool", "finish"):
            return self._under_edits(decision, facts)
        return decision

    def _under_edits(self, decision: Decision, facts: Facts) -> Decision:
        """Graph edits judge the call that would really be made, and rank like any other block or requirement."""
        if decision.kind in STOPS[:3]:
            return decision
        if decision.tool is not None and decision.kind != "require":
            facts = replace(
                facts, args=self._typed(decision.tool, facts.args if decision.args is None else decision.args)
            )
        objection = None if decision.kind == "require" else self._route.objection(decision.tool, facts)
        if objection is None:
            return decision
        patches = decision.patches + objection.patches
        return replace(objection, patches=patches, hints=decision.hints, unknown=decision.unknown)

    def _find(self, moment: str, tool: str | None, facts: Facts) -> Matches:
        book, rules, unknown = self._book, [], []
        for position, answer in sorted(book.matcher.search(moment, tool)(facts)):
            if position in book.varying and not book.is_on(position, self._unit):
                continue
            rule = book.rules[position]
            if answer is not True:
                unknown.append(rule.id)
            if answer is True or rule.fires_if_unknown:
                rules.append(rule)
        return Matches(rules, unknown)
