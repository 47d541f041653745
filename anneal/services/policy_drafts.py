"""Having a model turn a written policy into patches, and putting them up for review."""

from collections.abc import Mapping

from anneal.graphs.definitions import starter, with_tools
from anneal.learn.lessons import LearnerInput, Standing
from anneal.learn.model import PolicyDraft, draft_policy
from anneal.model.graph import Tool
from anneal.model.versions import Provenance, lasting
from anneal.runtime.llm import Model
from anneal.services.corrections import demonstrations
from anneal.services.episodes import trajectories
from anneal.services.proposals import Proposed, Submitted, assessed, submit
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches


def draft(tx: WorkspaceTransaction, policy: str, tools: Mapping[str, Tool], model: Model) -> PolicyDraft:
    """This is slow and only reads, so call it in a reading transaction. `tools` add to those of the graph."""
    episodes, graph = list(trajectories(tx)), graphs.current(tx)
    if tools:
        graph = with_tools(graph, tools) if graph else starter(tools)
    standing = [Standing(v.patch, v.status, v.provenance.learned) for v in lasting(patches.having(tx))]
    given = LearnerInput(episodes, demonstrations(tx, episodes), graph, standing, policy=policy)
    return draft_policy(given, model, tx.progress)


def propose_draft(db: Transactions, drafted: PolicyDraft) -> Proposed:
    """A patch that was proposed before is left as it is, so that no rejection or edit of a reviewer's is undone."""
    new, known = [], []
    with db.writing() as tx:
        for patch, sentences in drafted.patches:
            if versions := patches.versions_of(tx, patch.id):
                known.append(versions[-1])
            else:
                new.append((patch, Provenance("model", quotes=[sentence.text for sentence in sentences])))
        added = submit(tx, new).new
    return assessed(db, Submitted(added, known))
