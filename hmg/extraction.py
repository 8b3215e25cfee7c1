"""Extract the words, entities, hashtags and mentions of one block's posts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg import pretrained
from hmg.languages import check_language, fold, languages_of
from hmg.lists import STRINGS, flatten, gather, to_arrow
from hmg.tokens import Kind, clean, tokenize

TERM_COLUMNS = ("words", "entities", "hashtags", "mentions")


@dataclass(frozen=True, kw_only=True)
class ExtractionConfig:
    lang: str | None = None  # Overrides each post's own or detected language.
    spacy_model: str | None = None  # A trained pipeline, for its entities and vectors.
    text_encoder: str | None = None  # A sentence-transformers model, for its vectors.

    def __post_init__(self) -> None:
        if self.lang is not None:
            check_language(self.lang)


def extract(posts: pd.DataFrame, config: ExtractionConfig | None = None) -> pd.DataFrame:
    """Add to cleaned posts the `TERM_COLUMNS` they lack, and `vector` if a pretrained model gives one.

    Tags count as hashtags. Languages and names are judged from these posts alone, so pass one block.
    """
    config = config or ExtractionConfig()
    if all(column in posts for column in TERM_COLUMNS) and config == ExtractionConfig():
        return posts
    texts = clean(posts.text)
    langs = languages_of(texts, pd.Series(config.lang, index=posts.index) if config.lang else posts.lang)
    tokens = _tokens(texts, posts.tags, langs)

    def lists(chosen: pd.Series) -> pd.arrays.ArrowExtensionArray:
        return gather(tokens.row[chosen].to_numpy(), to_arrow(tokens.term[chosen]), len(posts))

    is_word = tokens.kind <= Kind.CASELESS
    found = {
        "words": lists(is_word),
        "entities": lists(is_word & _is_name(tokens)),
        "hashtags": lists(tokens.kind == Kind.HASHTAG),
        "mentions": lists(tokens.kind == Kind.MENTION),
    }
    vectors = None
    if config.spacy_model:
        entities, vectors = pretrained.spacy_annotations(texts.tolist(), config.spacy_model)
        if entities is not None:
            found["entities"] = pd.arrays.ArrowExtensionArray(pa.array(entities, STRINGS))
    if config.text_encoder:
        vectors = pretrained.sentence_vectors(texts.tolist(), config.text_encoder)
    if vectors is not None:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        found["vector"] = pd.arrays.ArrowExtensionArray(column)
    return posts.assign(**{name: column for name, column in found.items() if name not in posts})


def _tokens(texts: pd.Series, tags: pd.Series, langs: np.ndarray) -> pd.DataFrame:
    parts = []
    for lang, rows in sorted(pd.Series(langs).groupby(langs).indices.items()):
        tag_rows, values = flatten(tags.iloc[rows])
        names = pd.Series(values, dtype="str").str.lstrip("#")
        tag_words = tokenize(names, lang).assign(kind=Kind.CASELESS.value)
        whole = names.map({name: fold("".join(name.split())) for name in names.unique()}).astype("str")
        for part in (
            tokenize(texts.iloc[rows], lang),
            tag_words.assign(row=tag_rows[tag_words.row]),
            pd.DataFrame({"row": tag_rows, "term": whole, "kind": Kind.HASHTAG.value, "opens": False}),
        ):
            parts.append(part.assign(row=rows[part.row]))
    return pd.concat(parts, ignore_index=True)


def _is_name(tokens: pd.DataFrame) -> np.ndarray:
    """A word is a name if the block capitalises it more often than not, where that is a free choice.

    Openings of sentences and posts in title case or capitals say little, so they count for a tenth.
    """
    rows, (terms, _) = tokens.row.to_numpy(), pd.factorize(tokens.term)
    capital, lower = (tokens.kind == Kind.CAPITAL).to_numpy(), (tokens.kind == Kind.LOWER).to_numpy()
    forced = tokens.opens.to_numpy() | (np.bincount(rows, lower) == 0)[rows]
    votes = np.bincount(terms, capital * np.where(forced, 0.1, 1.0) - lower)
    return (votes > 0.15)[terms]
