"""Importing an optional dependency when it is first needed."""

import os
from importlib import import_module
from typing import Any

from anneal.errors import InputError


def load_extra(module: str, extra: str) -> Any:
    if module == "litellm":
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it downloads a price list on import
    try:
        return import_module(module)
    except ImportError as error:
        message = f"this needs {error.name or module}, which comes with the `{extra}` extra"
        raise InputError(message, hint=f"in a clone of ANNEAL: pip install '.[{extra}]'") from None
