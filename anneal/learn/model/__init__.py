"""Patches that a language model writes, and that only symbolic code and a person accept.

`loop` holds the conversation. `corrections` and `policies` each set it a task; `language` and `scenes` are what the
model reads; `answers` reads what it writes; `objections` and `read_back` judge that, on the calls in `history`.
"""

from anneal.learn.model.corrections import Suggestions, suggest
from anneal.learn.model.policies import PolicyDraft, draft_policy

__all__ = ["PolicyDraft", "Suggestions", "draft_policy", "suggest"]
