"""One run of an agent. The host reports what happens, and asks for a decision before each step."""

import json
import logging
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from threading import Lock
from typing import Any

from anneal.conditions.facts import Facts, Step, updated
from anneal.conditions.values import MISSING, UNKNOWN, read_args, read_result
from anneal.errors import InputError
from anneal.model.decision import Decision, Matches, decide
from anneal.model.effects import STOPS, DecisionKind
from anneal.model.reasons import failed_test
from anneal.model.trajectory import ERROR_PATTERN
from anneal.runtime.approvals import APPROVAL_ID, Approvals, AskedCall
from anneal.runtime.history import IndexedHistory
from anneal.runtime.matcher import Hits
from anneal.runtime.observers import Deviation, HintWriter
from anneal.runtime.recording.run_log import RunLog, checked_outcome
from anneal.runtime.route import Route
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.shared_state import SharedState
from anneal.runtime.snapshot import AS_THEY_ARE, context_of, in_hosts_terms, snapshot

Args = Mapping[str, Any] | str
log = logging.getLogger("anneal")
# Reading a member off its class would cost every call.
_ALLOW, _REWRITE, _ESCALATE = DecisionKind.ALLOW, DecisionKind.REWRITE, DecisionKind.ESCALATE


class Run:
    """Made by `Interceptor.start`. Its methods may be called from any thread."""

    __slots__ = (
        "__weakref__",
        "_asked",
        "_book",
        "_facts",
        "_hint_writers",
        "_history",
        "_lock",
        "_route",
        "_run_log",
        "_seen",
        "_shared",
    )

    def __init__(self, shared: SharedState, run_log: RunLog) -> None:
        self._shared, self._run_log = shared, run_log
        self._book = self._seen = run_log.book
        self._lock = Lock()
        self._start_over()

    def _start_over(self) -> None:
        """Work out the facts from the log."""
        run_log, book = self._run_log, self._book
        self._asked: tuple[AskedCall, ...] = ()
        self._hint_writers: dict[str, HintWriter] = {}
        self._history = IndexedHistory(run_log.in_flight, book.record_keys)
        self._facts = Facts(context=run_log.context, history=self._history, classes=book.classes, similar=book.similar)
        self._route = Route(book.machine, book.edited_graph(run_log.unit) if book.edits else None)
        for entry in run_log.entries:  # there are none in a new run
            self._apply(entry)

    @property
    def id(self) -> str:
        return self._run_log.id

    def user_said(self, text: str) -> None:
        self._append_locked("user", text := snapshot(text))
        if perception := self._book.perception:
            self.update_context(perception.read(text))

    def agent_said(self, text: str) -> None:
        """Record a message that reached the user."""
        self._append_locked("agent", snapshot(text))

    def update_context(self, changes: Mapping[str, Any]) -> None:
        """Set these top-level keys of the context."""
        known = context_of(changes)
        unset = [key for key, value in known.items() if value is MISSING]
        self._append_locked("context", {key: value for key, value in known.items() if key not in unset}, unset)

    def enter(self, state: str) -> None:
        """Name the state that the run is in, whatever the graph would have inferred."""
        self._append_locked("enter", snapshot(state))

    def before_model(self, *, model: str | None = None, view: str | None = None) -> Decision:
        """Ask before a model call. `rewrite` gives the call to make without asking the model.

        Under a procedure the last of `hints` is a view of it: `view`, or the one enabled for `model`, or the flat one.
        """
        with self._lock:
            decision = self._judge("model", None, MISSING, MISSING)
            if self._book.observers:
                decision.hints = [*decision.hints, *self._observer_hints(model, view)]
            return decision

    def deviations(self) -> list[Deviation]:
        """The run's deviations from its procedure so far. They are recorded with the run too."""
        with self._lock:
            return self._run_log.deviations()

    def before_tool(self, tool: str, args: Args, *, call_id: str | None = None) -> Decision:
        """Judge a call. If it may go ahead it counts as in flight, until `after_tool` or `cancel`."""
        try:  # the usual call is flat and has text for its keys, so a shallow copy is its snapshot
            judged: Any = dict(**args) if type(args) is dict else None
        except TypeError:
            judged = None
        if not (is_flat := judged is not None and AS_THEY_ARE.issuperset(map(type, judged.values()))):
            judged = read_args(snapshot(args))
        if type(tool) is not str:
            tool = str(snapshot(tool))
        with self._lock:
            decision = self._judge("tool", tool, judged, MISSING, call_id)
            if (kind := decision.kind) is _ALLOW or kind is _REWRITE:
                run_log, made = self._run_log, decision.tool or tool
                typed = judged if decision.args is None else decision.args
                if self._book.coercions:
                    typed = self._book.typed(made, typed)
                run_log.in_flight.append((call_id, made, typed, (len(run_log.entries), run_log.judged)))
        if is_flat and decision.args is judged:
            decision.args = args  # type: ignore[assignment]
        elif decision.args is not None:
            decision = replace(decision, args=in_hosts_terms(decision.args, judged, args))
        return decision

    def after_tool(
        self, tool: str, args: Args, result: Any = None, error: bool | None = None, *, call_id: str | None = None
    ) -> None:
        """Record what really ran, allowed or not. Unless `error` is given, the error pattern tells from the result."""
        tool, args, result = str(snapshot(tool)), snapshot(args), snapshot(result)
        if error is None:
            pattern = self._book.bundle.settings.get("error_pattern", ERROR_PATTERN)
            error = isinstance(result, str) and re.search(pattern, result) is not None
        with self._lock:
            asked_at = self._history.land(call_id, tool, self._book.typed(tool, read_args(args)))
            self._append(("result", tool, args, result, bool(error), asked_at))

    def cancel(self, call_id: str) -> None:
        """Say that a call which was let through will not be made after all."""
        with self._lock:
            if self._history.land(call_id, None, MISSING):
                self._run_log.entries.append(("cancelled", call_id))  # so it has not used its approvals

    def approve(self, approval: str, *, by: str) -> None:
        """Let the escalated call, with those arguments, past that escalation once. Other patches still judge it."""
        with self._lock:
            self._approvals.give(approval, True, by, None)

    def deny(self, approval: str, *, by: str, reason: str | None = None) -> None:
        """Refuse the call that was escalated. When it is asked for again, it is blocked with this reason."""
        with self._lock:
            self._approvals.give(approval, False, by, reason)

    def before_reply(self, text: str) -> Decision:
        """Judge a message on its way to the user."""
        with self._lock:
            return self._judge("reply", None, MISSING, snapshot(text))

    def before_finish(self, reply: str | None = None) -> Decision:
        """Ask whether the agent may stop, with `reply` as its last word."""
        with self._lock:
            return self._judge("finish", None, MISSING, MISSING if reply is None else snapshot(reply))

    def guidance(self, tools: Iterable[str] | None = None, *, max_tokens: int = 300) -> str:
        """For the prompt: the rules that can still apply to this run, in this state, with these tools."""
        from anneal.runtime.guidance import guidance

        with self._lock:
            self._catch_up()
            facts = replace(self._facts_now(UNKNOWN, UNKNOWN))
            return guidance(self._book, self._run_log.unit, facts, tools, max_tokens)

    def can_make(self, decision: Decision) -> bool:
        """Whether a required call may be made without the model: the tool only reads, and no argument is lacking."""
        return decision.kind == DecisionKind.REQUIRE and self._book.is_complete_read(decision)

    def escalate(self, reason: str) -> None:
        """Log a hand-over to a person that no patch asked for."""
        with self._lock:
            decision = Decision(DecisionKind.ESCALATE, reason=str(reason))
            self._run_log.entries.append(("decision", "model", None, MISSING, decision))
            self._shared.escalated(self._run_log, decision)

    def finish(self, outcome: str | None = None, *, metrics: Mapping[str, float] | None = None) -> None:
        """End the run, and have it recorded. The outcome may also come later, through `Interceptor.report`."""
        outcome, metrics = checked_outcome(outcome, metrics)
        with self._lock:
            self._run_log.finish(outcome, metrics)
            self._shared.record(self._run_log)

    def save(self) -> str:
        """The run's state as text, for `Interceptor.restore`. It is not masked, so keep it as you keep the chat."""
        with self._lock:
            return self._run_log.saved()

    def __del__(self) -> None:
        self._shared.record(self._run_log)

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def _is_fresh(self) -> bool:
        """Whether it holds no conversation yet. What the host did ahead of the user's message is none."""
        kinds = [entry[0] for entry in self._run_log.entries]
        said = kinds[kinds.index("user") :] if "user" in kinds else []
        return not (self._run_log.in_flight or {"read", "wait"} & set(kinds) or {"agent", "result"} & set(said))

    def _read(self, messages: Iterable[Any]) -> bool:
        """Go on from a conversation. Returns whether there was one."""
        from anneal.runtime.conversations import put_in

        with self._lock:
            if (entries := put_in(self._run_log, messages, self._book, ahead=self._is_fresh())) is None:
                return False
            self._start_over()
            for entry in entries:
                self._append(entry)
            if entries[-1][0] == "read" and not self._run_log.judged:
                self._run_log.recorded = self._run_log.length  # the workspace has heard of all that
            text = self._facts.user_text
        if isinstance(text, str) and (perception := self._book.perception):
            self.update_context(perception.read(text))
        return True

    @property
    def _approvals(self) -> Approvals:
        return Approvals(self._run_log, self._shared)

    def _was_asked(self, request: Mapping[str, Any]) -> None:
        """Take in the request of a call that an earlier run of this id paused, so that the answer is looked for."""
        if re.fullmatch(APPROVAL_ID, id := str(request.get("approval"))):  # a host's own request may have these keys
            with self._lock:
                self._note_asked(AskedCall(id, snapshot(request.get("tool")), snapshot(request.get("args"))))

    def _note_asked(self, asked: AskedCall) -> None:
        if asked not in self._asked:
            self._append(("asked", *asked))

    def _unless_denied(self, decision: Decision, tool: str, args: Any) -> Decision:
        """For a call that no patch stops, as after a rollback. A denial still holds, and a wait for an answer ends."""
        asks = self._approvals.asks_of(decision, tool, args, self._asked)
        if denial := self._approvals.denial(decision, asks):
            return denial
        for approval in dict.fromkeys(asks):
            self._append(("freed", approval))
            self._shared.freed(self._run_log, approval)
        return decision

    def _observer_hints(self, model: str | None, view: str | None) -> list[str]:
        """From the observers that the run started with, unless they have been withdrawn since."""
        run_log, hints = self._run_log, []
        for key, observer in run_log.book.observers.items():
            if key in self._book.observers:
                if key not in self._hint_writers:
                    self._hint_writers[key] = observer.hint_writer(run_log)
                hints.append(self._hint_writers[key](self._book.rules_on(run_log.unit), model, view))
        return hints

    def _append_locked(self, *entry: Any) -> None:
        with self._lock:
            self._append(entry)

    def _append(self, entry: tuple[Any, ...]) -> None:
        self._run_log.entries.append(entry)
        try:
            if self._apply(entry):
                self._run_log.entries.append(("deviation", entry[1]))
        except Exception:
            self._run_log.errors += 1
            log.exception("could not follow the run %s", self.id)

    def _apply(self, entry: tuple[Any, ...]) -> bool:
        """Bring the facts up to date, and say whether this was the step that left the graph."""
        match entry:
            case "result", tool, args, result, False, _:
                step = Step(tool, self._book.typed(tool, read_args(args)), read_result(result))
                left = self._route.advance(tool, self._facts_now(step.args, MISSING))
                self._history.add(step)
                return left
            case "user", text:
                self._facts.user_text = text
            case "agent", text:
                self._facts.agent_text = text
            case "context", changes, unset:
                self._facts.context = updated(self._facts.context, changes | dict.fromkeys(unset, MISSING))
            case "enter", state:
                self._route.enter(state)
            case ("asked", approval, tool, args) | ("wait", _, tool, args, str(approval), *_):
                if (asked := AskedCall(approval, tool, args)) not in self._asked:
                    self._asked += (asked,)
            case "freed", approval:
                self._asked = tuple(each for each in self._asked if each.approval != approval)
        return False

    def _facts_at(self, tool: str, args: Args) -> Facts:
        """What conditions would read for this call, for explaining a decision."""
        facts = replace(self._facts_now(self._book.typed(tool, read_args(snapshot(args))), MISSING))
        return replace(facts, state=self._route.state(facts))

    def _failed_test(self, decision: Decision) -> str:
        """For a call that has just been refused, what the deciding rule's own words may have left out."""
        with self._lock:
            rule = self._book.rule_of(decision.by[0], self._run_log.unit) if decision.by else None
            if not (rule and decision.tool and decision.args is not None and rule.covers("tool", decision.tool)):
                return ""
            return failed_test(rule, self._facts_at(decision.tool, decision.args))

    def _catch_up(self) -> None:
        """Apply new rollbacks, pauses and emergency blocks. Otherwise a run keeps the bundle it started with."""
        if (latest := self._shared.book) is not self._seen:
            self._seen, self._book = latest, latest.amend(self._run_log.book)
            self._run_log.amend(self._book)
            self._route.change_edits(self._book.machine, self._book.edited_graph(self._run_log.unit))

    def _renew(self) -> None:
        """Go on under the latest bundle, as if saved and restored. For a proxy, whose runs may last for weeks."""
        with self._lock:
            if (latest := self._shared.book) is not self._run_log.book:
                self._run_log.move_to(latest)
                self._book = self._seen = latest
                self._start_over()

    def _facts_now(self, args: Any, reply: Any) -> Facts:
        facts = self._facts
        facts.args, facts.reply = args, reply
        if self._book.reads_now:
            facts.now = self._run_log.now or datetime.now(UTC).isoformat()
        if self._book.reads_state:
            facts.state = self._route.state(facts)
        return facts

    def _judge(self, moment: str, tool: str | None, args: Any, reply: Any, call_id: str | None = None) -> Decision:
        shared, run_log = self._shared, self._run_log
        run_log.judged += 1
        try:
            if shared.book is not self._seen:
                self._catch_up()
            book = self._book
            facts = self._facts  # `_facts_now`, `typed` and `search` are inlined below: every call passes here
            facts.args, facts.reply = book.coercions[tool](args) if tool in book.coercions else args, reply
            if book.reads_now or book.reads_state:
                self._facts_now(facts.args, reply)
            sent = args if isinstance(args, dict) else None
            if hits := (book.matcher.by_tool.get(tool) or book.matcher.by_moment[moment])(facts):
                decision = book.shortcut(hits, tool, sent) or self._decide(moment, tool, args, facts, hits)
            else:
                decision = Decision(_ALLOW, tool, sent, None, [], [], [], [])
            if decision.kind is _ESCALATE and moment == "tool":
                decision = self._approvals.settle(decision, partial(self._without, tool, args), call_id)
                if decision.approval:
                    self._note_asked(AskedCall(decision.approval, decision.tool, decision.args))
            else:
                if self._route.edits and moment in ("tool", "finish"):
                    decision = self._route.overrule(decision, replace(facts))
                if self._asked and tool is not None and decision.kind not in STOPS:
                    decision = self._unless_denied(decision, tool, args)
        except Exception as error:
            run_log.errors += 1
            log.exception("could not judge a step of the run %s, so on_error=%s decides", self.id, shared.on_error)
            reason = f"This could not be checked ({type(error).__name__})."
            decision = Decision(DecisionKind(shared.on_error), tool, args if isinstance(args, dict) else None, reason)
        if decision.patches or decision.unknown or decision.kind is not _ALLOW:
            run_log.entries.append(("decision", moment, tool, args if type(args) is dict else reply, decision))
            if decision.kind is _ESCALATE:
                shared.escalated(run_log, decision)
        if shared.trace:
            shared.trace(run_log, moment, tool, decision)
        return decision

    def _decide(
        self, moment: str, tool: str | None, args: Any, facts: Facts, hits: Hits | None, approved: Collection[str] = ()
    ) -> Decision:
        """`hits` are those of the first search, if it has been made. The `approved` patches do not count."""
        first = [hits] if hits else []

        def find(moment: str, tool: str | None, facts: Facts) -> Matches:
            found = first.pop() if first else self._book.matcher.search(moment, tool)(facts)
            rules, unknown = self._book.in_force(found, self._run_log.unit, self._run_log.arms)
            return Matches([rule for rule in rules if rule.id not in approved] if approved else rules, unknown)

        facts.args = args
        return decide(find, moment, tool, facts, self._book.typed)

    def _without(self, tool: str | None, args: Any, approved: Collection[str]) -> Decision:
        decision = self._decide("tool", tool, args, self._facts, None, approved)
        return self._route.overrule(decision, replace(self._facts))


def restored(shared: SharedState, text: str) -> Run:
    try:
        return Run(shared, RunLog.from_saved(shared.book, json.loads(text)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"not a saved run: {error!r}", hint="give it the text that Run.save returned") from None


def replaying(book: Rulebook, id: str, context: dict[str, Any], now: Any) -> Run:
    """A run that is recorded nowhere, with its clock fixed at `now`."""
    return Run(SharedState(book), RunLog(book, id, id, context, now))
