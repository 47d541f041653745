"""Every command, by the job that it serves. A command's module is imported only when the command is run."""

from typing import NamedTuple


class CommandEntry(NamedTuple):
    name: str
    location: str
    """A module of this package whose `app` has the command; or for a group of commands, `module:variable`."""
    summary: str
    """The first sentence of the command's own help."""


SECTIONS = {
    "Go from a mistake to a released patch": [
        CommandEntry("demo", "cli.demo", "Watch a mistake become a released patch."),
        CommandEntry("init", "cli.episodes", "Make a workspace."),
        CommandEntry("ingest", "cli.episodes", "Store recorded episodes, or their outcomes."),
        CommandEntry("insights", "cli.insights", "Rank what the agent keeps getting wrong."),
        CommandEntry("correct", "cli.corrections", "Say what an agent should have done."),
        CommandEntry("learn", "cli.lessons", "Learn patches from corrections, tool errors and failures."),
        CommandEntry("patches", "cli.catalog", "List the patches."),
        CommandEntry("show", "cli.patches", "Show a patch with its origin, checks, replay and history."),
        CommandEntry("approve", "cli.releases", "Approve patches, checking them again first."),
        CommandEntry("rollout", "cli.releases", "Release approved patches."),
        CommandEntry("rollback", "cli.releases", "Take a patch out of force, and restore what it replaced."),
    ],
    "Work with episodes and corrections": [
        CommandEntry("episodes", "cli.episodes", "List the latest episodes, or show one."),
        CommandEntry("label", "cli.episodes", "Set an episode's outcome."),
        CommandEntry("corrections", "cli.corrections", "List the corrections, or show, edit or withdraw one."),
        CommandEntry("collect", "cli.episodes", "Store the runs that interceptors have recorded, as episodes."),
        CommandEntry("forget", "cli.erasure", "Erase episodes for good, with their runs and corrections."),
    ],
    "Write, check and review patches": [
        CommandEntry("propose", "cli.patches", "Put written patches up for review."),
        CommandEntry("check", "cli.checks", "Prove that patches fit the graph and each other."),
        CommandEntry("try", "cli.checks", "Show what the released patches decide about a call, and why."),
        CommandEntry("replay", "cli.checks", "Show what patches would have changed in the stored episodes."),
        CommandEntry("eval", "cli.evaluations", "Measure mean success and pass^k."),
        CommandEntry("mark", "cli.marks", "Mark the calls that a patch would stop as right or wrong."),
        CommandEntry("ask", "cli.lessons", "Answer questions that settle what the evidence leaves open."),
        CommandEntry("resolve", "cli.patches", "Propose a version that ends a conflict between two patches."),
        CommandEntry("reject", "cli.releases", "Reject a patch."),
    ],
    "Describe the process": [
        CommandEntry("graph", "cli.graphs:app", "Mine, write, compare and draw the process graph."),
        CommandEntry(
            "sop",
            "features.procedures.commands:app",
            "Compile a written procedure, and choose how models see it.",
        ),
        CommandEntry("neo4j", "cli.neo4j:app", "Mirror the process in Neo4j."),
    ],
    "Run in production": [
        CommandEntry("serve", "cli.server", "Serve the review pages and the API."),
        CommandEntry("token", "cli.server:token_app", "Make, list and revoke the tokens that open the server."),
        CommandEntry("mcp", "cli.mcp_proxy", "Enforce the released patches in front of an MCP server."),
        CommandEntry("monitor", "cli.operations", "Collect outcomes, advance or roll back canaries, send alerts."),
        CommandEntry("status", "cli.operations", "Show pauses, blocks, rollouts, interceptors, rollbacks and alerts."),
        CommandEntry("approvals", "cli.approvals", "List the calls that wait for a person, and approve or deny one."),
        CommandEntry("runs", "cli.runs", "List the live runs, newest first."),
        CommandEntry("why", "cli.runs", "Explain which patches acted in a run, and on which facts."),
        CommandEntry("audit", "cli.checks", "Show the log of who changed what, or verify it."),
        CommandEntry("publish", "cli.releases", "Write the bundle again, as after a change of settings."),
    ],
    "Act in an emergency": [
        CommandEntry("pause", "cli.operations", "Turn off all patches but the essential ones."),
        CommandEntry("resume", "cli.operations", "End a pause."),
        CommandEntry("block", "cli.operations", "Refuse a tool for a while, without review."),
    ],
    "Keep the workspace in order": [
        CommandEntry("tidy", "cli.upkeep", "Propose patches to merge or retire."),
        CommandEntry("retire", "cli.releases", "Take a patch that is no longer needed out of force."),
        CommandEntry("sync", "cli.sync", "Propose what a folder of patch files adds, changes and removes."),
        CommandEntry("export", "cli.exports:app", "Write out patches for git or another engine, or a backup."),
        CommandEntry("import", "cli.imports:app", "Take in what `anneal export` wrote."),
    ],
    "Govern a coding agent": [
        CommandEntry(
            "tell",
            "features.coding.commands",
            "Turn a rule file, or a correction in your own words, into checks on an agent.",
        ),
        CommandEntry(
            "verify",
            "features.coding.commands",
            "Check the project against the rules for an agent's finish.",
        ),
        CommandEntry("hook", "features.coding.commands:hook_app", "Enforce the rules in Claude Code."),
        CommandEntry("repair", "features.repairs.commands:app", "Learn from past code repairs, and reuse them."),
    ],
}
COMMANDS = {entry.name: entry for section in SECTIONS.values() for entry in section}
