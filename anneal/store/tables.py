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
    Column("published", Integer, nullable=False),  # the revision in the bundle file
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
    Column("assessment", Text),  # the latest findings and scorecard, for listings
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
