"""The `words` view, from a frozen sentence embedding (Reimers and Gurevych, 2019)."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import SetupError
from dementia_lightning.features.speech.extra import ONE_AT_A_TIME
from dementia_lightning.features.speech.model_files import config_of, loaded

_TOKENS = 126
"""Sentence models are trained on texts of up to 128 tokens, two of which mark the ends."""


def words_width(folder: Path) -> int:
    """How many numbers `words` has with this model."""
    config = config_of(folder)
    if config.get("is_encoder_decoder") or not (
        width := config.get("hidden_size", config.get("dim"))
    ):
        raise SetupError(
            "data.words_backbone is not a text encoder. Give one, as all-MiniLM-L6-v2."
        )
    return int(width)


def embedded(text: str, folder: Path) -> NDArray[np.float32]:
    """The mean over all of a text's tokens, read in equal parts, at a length of 1."""
    import torch

    if not text:
        return np.full(words_width(folder), np.nan, np.float32)
    with ONE_AT_A_TIME, torch.inference_mode():
        model, tokenizer = _encoder(folder)
        first, *tokens, last = tokenizer(text, verbose=False).input_ids
        parts = torch.tensor(tokens, dtype=torch.long).tensor_split(
            math.ceil(len(tokens) / _TOKENS) or 1
        )
        outputs = (model(torch.tensor([[first, *part, last]])) for part in parts)
        total = torch.stack([each.last_hidden_state[0].sum(0) for each in outputs]).sum(0)
        return np.array((total / total.norm()).numpy())


@lru_cache(maxsize=1)
def _encoder(folder: Path) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    model = loaded(AutoModel, folder, dtype="float32", use_kernels=False)
    return model, loaded(AutoTokenizer, folder)
