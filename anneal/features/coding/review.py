"""Reviewing told rules at a terminal."""

from collections.abc import Sequence

import typer

from anneal.console import views
from anneal.console.terminal import say
from anneal.features.coding import rules
from anneal.features.coding.rule_files import following
from anneal.features.coding.rule_files.following import FollowedFiles
from anneal.features.coding.rule_files.report import FileReport
from anneal.features.coding.rules import ChatRule
from anneal.model.effects import EffectKind
from anneal.model.english import sentence
from anneal.services.unlocked import JobTransactions
from anneal.text import counted, listed


def show(group: Sequence[ChatRule]) -> None:
    """The rules of one sentence."""
    say((f'"{group[0].check.words}"', "bold"))
    for rule in group:
        _show(rule)


def _show(rule: ChatRule) -> None:
    views.headline(rule.version, indent=2)
    caveats = {
        "hint": "Nothing can check this, so it is only a hint: the agent is reminded, and never stopped.",
        "judged": "A model judges this at each finish. It is sent the added lines, and may be wrong.",
        "passes": f"Approving this lets ANNEAL run `{rule.check.subject}` in the project at each finish.",
    }
    lines = [caveats[rule.check.kind]] if rule.check.kind in caveats else []
    if rule.suggestion:
        lines.append(f"This would be a check: {rule.suggestion}")
    if rule.support > 1:
        lines.append(f"Said {rule.support} times.")
    lines += [f"It supersedes {id}." for id in rule.version.patch.supersedes]
    say(sentence(rule.version.patch.rule), indent=4)
    if rule.is_checked:
        say(f"A check: the hooks {_what_hooks_do(rule)}.", indent=4)
    if objections := (rule.version.assessment or {}).get("objections"):
        lines += [f"At its last check (`anneal show {rule.version.key}` checks it now):", *objections]
        lines.append("If this process is another agent's, give the rule one of its own with --process.")
    for example in rule.version.patch.examples:
        facts = example.args or example.context.get("project") or example.reply or ""
        say((f"{'passes' if example.expect == 'allow' else 'fails':7}{views.brief(facts)}", "dim"), indent=4)
    for line in lines:
        say((line, "yellow"), indent=4)


def _what_hooks_do(rule: ChatRule) -> str:
    patch = rule.version.patch.rule
    if patch.moment != "tool":
        return "send the agent back to work when it tries to finish"
    return "ask you before the call runs" if patch.effect == EffectKind.ESCALATE else "refuse the call before it runs"


def decide(db: JobTransactions, pending: Sequence[ChatRule]) -> None:
    """Approve or reject the rules of one sentence on one key press."""
    question = "Enforce it?" if any(rule.is_checked for rule in pending) else "Remind the agent of it?"
    keys, key = [rule.version.key for rule in pending], _key(f"{question} [y]es, [n]o, any other key for later")
    if key == "y":
        rules.enact(db, keys)
        say("It is in force.")
    elif key == "n":
        with db.writing() as tx:
            rules.reject(tx, keys)
        say("Rejected.")


def _key(question: str) -> str:
    say(question)
    return typer.getchar().lower()


def decide_files(db: JobTransactions, followed: FollowedFiles) -> None:
    """One decision for all, or one for each rule. A rule that is held always gets its own."""
    report = FileReport(db, followed)
    waiting = [found for found in followed.found if report.pending(found)]
    free = [found for found in waiting if not report.why_held(found)]
    if free or report.to_retire:
        removed = len({rule.check.words for rule in report.to_retire})
        steps = [f"put {counted(len(free), 'rule')} in force"] * bool(free) + [f"retire {removed}"] * bool(removed)
        key = _key(f"{listed(steps).capitalize()}? [y]es, [o]ne by one, any other key for later")
        if key not in ("y", "o"):
            return
        if key == "y":
            accept(db, followed)
    report = FileReport(db, followed)
    for found in waiting:
        if pending := report.pending(found):
            say((f"\n{found.place}", "dim"))
            show(pending)
            for reason in report.why_held(found):
                say((reason, "yellow"), indent=2)
            decide(db, pending)
            report = FileReport(db, followed)
    _decide_removed(db, report.to_retire)


def _decide_removed(db: JobTransactions, gone: Sequence[ChatRule]) -> None:
    for words in dict.fromkeys(rule.check.words for rule in gone):
        group = [rule for rule in gone if rule.check.words == words]
        say((f'\n"{words}"', "bold"), " is no longer in its file.")
        key = _key("Retire it? [y]es, [n]o and keep it for good, any other key for later")
        if key == "y":
            following.retire(db, group)
        elif key == "n":
            with db.writing() as tx:
                for rule in group:
                    rules.add_support(tx, rule)


def accept(db: JobTransactions, followed: FollowedFiles) -> None:
    """Release the pending rules that are not held, and retire the removed ones."""
    report = FileReport(db, followed)
    pending = {rule.version.id: rule.version for found in followed.found for rule in report.pending(found)}
    held = followed.changes.held
    held |= following.release(db, [version for id, version in pending.items() if id not in held])
    following.retire(db, FileReport(db, followed).to_retire)


def show_what_waits(db: JobTransactions, followed: FollowedFiles) -> None:
    report = FileReport(db, followed)
    waiting = [found for found in followed.found if report.pending(found)]
    held = [found for found in waiting if report.why_held(found)]
    if len(waiting) > len(held) or report.to_retire:
        say("These changes wait for you: add --yes, or run this at a terminal to review them.")
    elif followed.changes.proposed or followed.changes.gone:
        say("The other changes are in force." if held else "The changes that you accepted are in force.")
    if held:
        how = "Run this at a terminal without --yes, or use `anneal approve ID` and `anneal rollout ID --percent 100`."
        say(("These are not in force, and each needs a decision of its own. ", "yellow"), how)
    for found in held:
        say(f"{found.place}  {' '.join(rule.version.id for rule in report.pending(found))}", indent=2)
