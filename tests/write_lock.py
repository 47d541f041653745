"""Notices the solver, a replay or the learner being entered while its thread holds the write lock."""

import threading
import traceback
from contextlib import contextmanager
from functools import wraps

from anneal.govern.checks.change import BundleChange
from anneal.govern.replay import batches, examples
from anneal.govern.replay.playback import Playback
from anneal.govern.solver.smt import Z3Session
from anneal.learn import learner
from anneal.store.database import Database

# Each is looked up when it is called, so it does not matter how its callers import what leads to it.
SLOW = [
    ("the solver", Z3Session, "_ask"),
    ("the checks", BundleChange, "__init__"),
    ("a replay", Playback, "__init__"),
    ("a replay", batches, "_results"),
    ("a replay of examples", examples, "_decision"),
    ("the learner", learner, "gather"),
]


def watch(monkeypatch):
    """Returns the list to which each breach is added, since a server or a job would swallow an exception."""
    breaches, thread, transaction = [], threading.local(), Database.transaction

    @contextmanager
    def noting(self, *, write, **options):
        with transaction(self, write=write, **options) as db:
            before = getattr(thread, "is_writing", False)
            thread.is_writing = before or write
            try:
                yield db
            finally:
                thread.is_writing = before

    def guarded(what, function):
        @wraps(function)
        def call(*args, **options):
            if getattr(thread, "is_writing", False):
                breaches.append(f"{what} ran under the write lock:\n{''.join(traceback.format_stack(limit=15))}")
            return function(*args, **options)

        return call

    monkeypatch.setattr(Database, "transaction", noting)
    for what, owner, name in SLOW:
        monkeypatch.setattr(owner, name, guarded(what, getattr(owner, name)))
    return breaches
