"""Optional pretrained models: a spaCy pipeline's entities and vectors, or a sentence encoder's vectors."""

import sys
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hmg.errors import InputError
from hmg.text.languages import fold
from hmg.text.tokens import clean

if TYPE_CHECKING:
    from spacy.language import Language

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MEANING_TOKENS = 48  # The start of a post says what it is about.
_QUANTITIES = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}
_UNUSED = ["tagger", "parser", "senter", "lemmatizer", "attribute_ruler", "morphologizer"]


@cache
def _spacy_pipeline(name: str) -> Language:
    import spacy

    try:
        nlp = spacy.load(name, exclude=_UNUSED)
    except (OSError, ValueError, ImportError, AttributeError) as error:
        raise InputError(
            f"Cannot load the spaCy model {name!r}. Install it with `python -m spacy download {name}`, "
            "or give the path of the folder that holds its config.cfg."
        ) from error
    if "tok2vec" in nlp.pipe_names and not getattr(nlp.get_pipe("tok2vec"), "listening_components", True):
        nlp.remove_pipe("tok2vec")
    return nlp


def spacy_annotations(texts: list[str], name: str) -> tuple[list[list[str]] | None, np.ndarray | None]:
    """Return each text's entities and mean word vector; either is None if the pipeline has none."""
    nlp = _spacy_pipeline(name)
    entities = []
    vectors = np.zeros((len(texts), nlp.vocab.vectors_length), dtype=np.float32)
    for row, doc in enumerate(nlp.pipe(text.replace("#", "") for text in texts)):
        names = (span.text for span in doc.ents if span.label_ not in _QUANTITIES)
        entities.append([fold(name) for name in names if not name.startswith("@")])
        known = [token.vector for token in doc if token.has_vector and token.is_alpha and not token.is_stop]
        if known and vectors.shape[1]:
            vectors[row] = np.array(known).mean(axis=0)
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(pipe).assigns for pipe in nlp.pipe_names)
    return entities if finds_entities else None, vectors if vectors.shape[1] else None


def _sentence_encoder(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError(
            'An encoder needs sentence-transformers. In the hmg folder, run `pip install ".[encoders]"`.'
        ) from error
    if not sys.stderr.isatty():
        disable_progress_bar()
    try:
        return SentenceTransformer(name, device="cpu", model_kwargs={"use_safetensors": True})
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the text encoder {name!r}. Give a folder, or the name of a model with safetensors "
            "weights on huggingface.co such as sentence-transformers/all-MiniLM-L6-v2, and be online once."
        ) from error


_whole_encoder = cache(_sentence_encoder)


def sentence_vectors(texts: list[str], name: str) -> np.ndarray:
    return np.asarray(_whole_encoder(name).encode(texts, show_progress_bar=False), dtype=np.float32)


@cache
def _quick_encoder(name: str) -> Any:
    import torch

    encoder = _sentence_encoder(name)
    encoder.max_seq_length = min(encoder.max_seq_length or MEANING_TOKENS, MEANING_TOKENS)
    # Three times as fast where the processor has it, and the vectors are all but the same.
    return encoder.to(torch.bfloat16) if torch.ops.mkldnn._is_mkldnn_bf16_supported() else encoder


def meanings(texts: pd.Series, name: str) -> np.ndarray:
    """Rough vectors of the start of each text."""
    found = _quick_encoder(name).encode(clean(texts).tolist(), batch_size=64, show_progress_bar=False)
    return np.asarray(found, dtype=np.float32)
