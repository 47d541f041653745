"""`similar()`, on a local embedding model."""

import logging
import os
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from anneal.conditions.values import UNKNOWN, Truth
from anneal.runtime.extras import load_extra

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_THRESHOLD = 0.5  # for the default model, paraphrases score above this and other requests below
MAX_CHARACTERS = 4000  # the model reads no more than this anyway

log = logging.getLogger("anneal")


@cache
def embedder(name: str) -> Callable[[str], Any]:
    """A function from text to a unit vector. The model is downloaded on first use."""
    fastembed = load_extra("fastembed", "embeddings")
    if name == DEFAULT_MODEL:
        from fastembed.common.model_description import ModelSource, PoolingType

        fastembed.TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384, model_file="onnx/model.onnx"
        )
    model = fastembed.TextEmbedding(name, threads=1)

    @lru_cache(maxsize=4096)
    def embed(text: str) -> Any:
        [vector] = model.embed([text[:MAX_CHARACTERS].encode(errors="replace").decode()])
        return vector / (vector @ vector) ** 0.5

    return embed


def similarity() -> Callable[[str, str], Truth]:
    """Where the model cannot be had, every answer is unknown, and the log says why."""
    try:
        embed = embedder(os.environ.get("ANNEAL_EMBEDDING_MODEL", DEFAULT_MODEL))
        threshold = float(os.environ.get("ANNEAL_SIMILARITY", DEFAULT_THRESHOLD))
    except Exception as error:  # a missing extra, or anything that a download can raise
        log.warning("similar() will be unknown: %s", error)
        return lambda text, other: UNKNOWN
    return lambda text, other: bool(embed(text) @ embed(other) >= threshold)
