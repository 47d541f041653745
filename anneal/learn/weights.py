"""Every number that weighs evidence against the cost of a rule. The unit is the evidence of one corrected task."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    # What a mistake is worth, by who reported it.
    pointed: float = 6.0
    """A person pointed at the call. It pays for any condition that one would write from a single example."""
    corrected: float = 1.0
    declined: float = 0.7
    """A good run did without the call, perhaps for another reason than the one that shows."""
    erred: float = 0.55
    contrasted: float = 0.2
    """The run failed, and nobody said why."""
    repeat: float = 0.35
    """Runs of one task count 1 + repeat * ln(runs), so that twenty are worth two tasks."""

    # The share of that for stopping another call of a failed run than the likeliest culprit.
    nearby_call: float = 0.75
    afterthought: float = 0.5
    look_up: float = 0.2
    too_late: float = 0.1

    # What a clause costs: how surprising it would be as a rule.
    procedural: float = 0.4
    """A check was left out, or said no."""
    plain: float = 0.6
    """A flag, a label, or a limit whose name fits."""
    relation: float = 0.8
    unusual: float = 1.3
    arbitrary: float = 2.2
    """A number chosen to fit the data, or a limit whose name does not fit."""
    step: float = 0.15
    """For each step to a value beyond the first look-up: a join, or a loop."""
    unrelated: float = 0.5
    """For an earlier call that shares no argument with this one."""
    conjunction: float = 0.4
    tie: float = 0.05
    """Settles a tie and nothing more."""

    # What history does to that cost.
    disturbance: float = 1.5
    """For each good episode that a rule stops."""
    thin: float = 2.0
    """With n good tasks to test it on, a rule costs 1 + thin / (n + 1) times as much."""
    untested: float = 2.4
    """The factor for a plausible rule on a tool that no good run has called."""
    precedent: float = 0.5
    """The factor for a condition that has been chosen for another tool."""
    already_asked: float = 0.25
    """The factor for a natural test of an answer that the agent has to fetch anyway."""

    # What a reading gains for each word of a note that it accounts for.
    figure: float = 3.0
    value: float = 2.5
    name: float = 2.0
    echo: float = 1.0
    """The note repeats a value of the wrong call, which points at its field."""
    holder: float = 0.7
    """The word names the record, list or tool that holds a fact."""
    cue: float = 0.8
    """The word asks for what the clause does, as "sum" or "same" do."""
    inflected: float = 0.85
    """The factor for a word with another ending, or a slip in it."""
    synonym: float = 0.65
    expected: float = 0.5
    """The factor for a word in the tool's own name, which any note about the tool may use."""

    # What a reading loses.
    unnamed: float = 1.5
    """For a fact or a value that the note does not name."""
    unneeded: float = 2.5
    """For a further clause that history does not need, and that the note does not mark as an exception."""
    unseen: float = 1.5
    """For resting on a fact that the wrong run did not look up, so that the wrong call cannot bear it out."""
    apart: float = 0.1
    """For each word that lies between the names of the things that one clause compares."""
    loose_figure: float = 1.0
    """For a number in the note that it leaves unexplained."""
    contradicted: float = 12.0
    """Times the share of good calls that it stops."""
    support: float = 0.45
    """It gains this times ln(1 + the good tasks that it was tested on)."""

    # When the learner decides, and does not ask.
    enough: float = 1.0
    stated: float = 1.2
    """The same for a sentence of the policy, which nobody has tied to a mistake."""
    margin: float = 0.5
    """By which the best reading must lead one that is about other facts."""


WEIGHTS = Weights()
