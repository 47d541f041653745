"""The tables as they are today. A change here needs a migration, and a test holds the two together."""

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")

processes = Table(
    "processes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("is_default", Boolean, nullable=False),
    Column("revision", Integer, nullable=False),  # goes up with every change to what interceptors should do
    Column("paused", Boolean, nullable=False),
)

episodes = Table(
    "episodes",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("digest", Text, nullable=False),  # of the body, leaving out the outcome
    Column("outcome", Text),
    Column("task", Text),
    Column("calls", Integer, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("episodes_by_id", "process", "id", unique=True),
    Index("episodes_by_outcome", "process", "outcome", "seq"),
)

corrections = Table(
    "corrections",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("verdict", Text),
    Index("corrections_by_id", "process", "id", unique=True),
)

graphs = Table(
    "graphs",
    metadata,
    Column("process", Text, ForeignKey("processes.name"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("author", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
)

patches = Table(  # rows are only ever added
    "patches",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("author", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("provenance", Text, nullable=False),
    Index("patches_by_id", "process", "id", "version", unique=True),
)

standings = Table(
    "standings",
    metadata,
    Column("patch", Serial, ForeignKey("patches.seq"), primary_key=True, autoincrement=False),
    Column("status", Text, nullable=False),
    Column("percent", Float, nullable=False),
    Column("changed_at", Text, nullable=False),
    Column("displaced", Text, nullable=False),  # what a rollback must restore
    Column("expires", Float),  # for an emergency block, in seconds since 1970
    Column("assessment", Text),  # the latest findings and scorecard, for listings
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("patch", Serial, ForeignKey("patches.seq"), nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("evaluations_by_patch", "patch", "seq"),
)

marks = Table(
    "marks",
    metadata,
    Column("process", Text, ForeignKey("processes.name"), primary_key=True),
    Column("patch", Text, primary_key=True),  # the key of the version that was marked
    Column("episode", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("is_right", Boolean, nullable=False),
    Column("author", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("process", Text, nullable=False),
    Column("at", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("audit_by_subject", "process", "subject"),
)

keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),  # the host's, which may repeat
    Column("uid", Text, nullable=False),
    Column("episode", Text, nullable=False),
    Column("length", Integer, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("started", Float, nullable=False),  # seconds since 1970, by the interceptor's clock
    Column("stored_at", Text, nullable=False),
    Column("outcome", Text),
    Column("outcome_time", Float, nullable=False),  # of the latest late report; 0 if there was none
    Column("metrics", Text, nullable=False),
    Column("judged", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
    Column("deviations", Integer, nullable=False),
    Column("decisions", Text, nullable=False),
    Column("legs", Text),  # each request's own record, where the conversation has spanned requests
    Index("runs_by_uid", "process", "uid", unique=True),
    Index("runs_by_id", "process", "id"),
    Index("runs_by_episode", "process", "episode"),
    Index("runs_by_start", "process", "started"),
)

encounters = Table(  # one row for each patch version that matched or was unknown in a run, or would have matched
    "encounters",
    metadata,
    Column("run", Serial, ForeignKey("runs.seq"), primary_key=True, autoincrement=False),
    Column("patch", Text, primary_key=True),  # id@version
    Column("process", Text, nullable=False),
    Column("enforced", Boolean, nullable=False),
    Column("percent", Float),  # its share of runs, if it was in rollout and matched or would have
    Column("matched", Integer, nullable=False),
    Column("stopped", Integer, nullable=False),
    Column("unknown", Integer, nullable=False),
    Index("encounters_by_patch", "process", "patch", "run"),
)

early_outcomes = Table(
    "early_outcomes",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("early_outcomes_by_id", "process", "id"),
)

interceptors = Table(
    "interceptors",
    metadata,
    Column("process", Text, ForeignKey("processes.name"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("time", Float, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("dropped", Integer, nullable=False),
    Column("closed", Boolean, nullable=False),
    Column("format", Integer, nullable=False, server_default="1"),
)

alerts = Table(
    "alerts",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("key", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("delivered_at", Text),
    Index("alerts_by_key", "process", "key", unique=True),
)

approvals = Table(  # store/approvals.py says what the columns hold
    "approvals",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("run_uid", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("patch", Text),  # id@version
    Column("body", Text),  # the tool, its arguments, and the patch's reason
    Column("folder", Text),
    Column("use_key", Text),
    Column("asked", Float, nullable=False),
    Column("last_asked", Float, nullable=False),
    Column("expires", Float, nullable=False),
    Column("answered", Float),
    Column("used", Float),
    Column("approved", Boolean),
    Column("answered_by", Text),
    Column("answer_reason", Text),
    Column("by_host", Boolean, nullable=False),
    Column("is_overruled", Boolean, nullable=False),
    Index("approvals_by_id", "process", "id"),
    Index("approvals_by_expiry", "process", "expires"),
    Index("approvals_by_patch", "process", "patch"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("revoked_at", Text),
)

experiences = Table(
    "experiences",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),  # also that of its hint patch
    Column("stored_at", Text, nullable=False),
    Column("shape", Text, nullable=False),  # only experiences of one shape can merge
    Column("tried", Integer, nullable=False),
    Column("worked", Integer, nullable=False),
    Column("pitfalls", Text, nullable=False),
    Column("doubt", Text),
    Index("experiences_by_id", "process", "id", unique=True),
    Index("experiences_by_shape", "process", "shape", "seq"),
)

fixes = Table(  # rows never change, and only `forget` removes one
    "fixes",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("process", Text, ForeignKey("processes.name"), nullable=False),
    Column("id", Text, nullable=False),
    Column("stored_at", Text, nullable=False),
    Column("experience", Serial, ForeignKey("experiences.seq"), nullable=False),
    Column("entry", Text, nullable=False),  # its embedding and terms, in base64
    Column("body", Text, nullable=False),
    Index("fixes_by_id", "process", "id", unique=True),
    Index("fixes_by_experience", "experience"),
)
