"""One correction as a test: where the mistake may lie, and whether a patch mends it as the person showed."""

from dataclasses import replace

from anneal.conditions.values import same
from anneal.learn.lessons import Demonstration
from anneal.learn.model.excerpts import shown
from anneal.learn.model.history import Moment, moments_of
from anneal.model.decision import Decision
from anneal.model.machine import Machine
from anneal.model.patch import Patch


class Case:
    def __init__(self, correction: Demonstration, machine: Machine | None) -> None:
        self.correction = correction
        self.right = list(moments_of(correction.right, machine)) if correction.right else []
        self.suspects = list(moments_of(correction.wrong, machine))
        """The corrected step; or if none was named, every moment of the wrong run."""
        if correction.step is not None:
            named = [moment for moment in self.suspects if moment.call and moment.call.index == correction.step]
            self.suspects = named or self.suspects[-1:]  # one past the last call is the finish

    @property
    def tools_shown(self) -> set[str]:
        """The tools that the person's own demonstration calls."""
        right = self.correction.right.calls if self.correction.right else ()
        return {call.tool for call in self.correction.instead or ()} | {call.tool for call in right}

    def mended_at(self, patch: Patch) -> Moment | None:
        return next((moment for moment in self.suspects if not self.shortfall(patch, moment)), None)

    def shortfall(self, patch: Patch, moment: Moment) -> str | None:
        """Why the patch does not mend the mistake at this moment. A refusal does, if what was shown gets past it."""
        decision, instead = moment.decision(patch), self.correction.instead
        if decision.kind == "allow":
            return "it lets the wrong call through" + " (its condition is unknown)" * bool(decision.unknown)
        if decision.kind == "rewrite":
            if self._is_shown(decision, moment):
                return None
            return f"it gives {decision.tool}({shown(decision.args, 800)}), which is not what was shown"
        if instead and decision.kind == "require" and decision.tool not in self.tools_shown:
            return f"it asks for {decision.tool}, which is not what was shown"
        if instead and moment.place == ("tool", instead[0].tool):
            corrected = replace(moment, facts=replace(moment.facts, args=instead[0].args))
            if corrected.is_changed_by(patch):
                return "it also stops the call that was shown as right"
        return None

    def _is_shown(self, decision: Decision, moment: Moment) -> bool:
        if self.correction.right:
            calls = [(call.tool, call.args) for call in self.correction.right.calls]
        elif self.correction.instead is not None:
            calls = [(call.tool, call.args) for call in self.correction.instead]
        else:
            return True  # only the note says what is right, and the reading back judges that
        typed = moment.machine.typed if moment.machine else lambda _, args: args
        return any(
            tool == decision.tool and same(typed(tool, args), typed(tool, decision.args)) for tool, args in calls
        )
