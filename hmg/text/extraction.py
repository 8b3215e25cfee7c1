"""Extract the words, entities, hashtags and mentions of one block's posts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.lists import STRINGS, flatten, gather, to_arrow
from hmg.blocks import Block
from hmg.cleaning.columns import CORPUS_TERMS
from hmg.errors import InputError
from hmg.text import pretrained
from hmg.text.languages import check_language, fold, languages_of, tokenizer_for
from hmg.text.tokens import Kind, clean, tokenize

type Lists = pd.arrays.ArrowExtensionArray
TERM_COLUMNS = ("words", "entities", "hashtags", "mentions")
_TRACKING = r"([?&])(utm_\w+|fbclid|gclid|igshid|igsh|si|ref_src)=[^&]*"


@dataclass(frozen=True, kw_only=True)
class ExtractionConfig:
    lang: str | None = None  # Overrides each post's own or detected language.
    spacy_model: str | None = None  # A trained pipeline, for its entities and vectors.
    text_encoder: str | None = None  # A sentence-transformers model, for its vectors.
    terms: str = "extracted"  # Or "distributed": a research corpus's own terms, for the posts that have them.

    def __post_init__(self) -> None:
        if self.terms not in ("extracted", "distributed"):
            raise InputError(f"terms must be 'extracted' or 'distributed', not {self.terms!r}.")
        if self.lang is not None:
            check_language(self.lang)


def extract(posts: pd.DataFrame, config: ExtractionConfig | None = None) -> pd.DataFrame:
    """Add to cleaned posts the `TERM_COLUMNS` they lack, `language`, and `vector` if a model gives one.

    Tags count as hashtags. Languages and names are judged from these posts alone, so pass one block.
    """
    config = config or ExtractionConfig()
    if all(column in posts for column in TERM_COLUMNS) and config == ExtractionConfig():
        return posts
    texts = clean(posts.text)
    langs = languages_of(texts, pd.Series(config.lang, index=posts.index) if config.lang else posts.lang)
    tokens = _tokens(texts, posts.tags, langs)

    rows, terms, kinds = tokens.row.to_numpy(), to_arrow(tokens.term), tokens.kind.to_numpy()

    def lists(chosen: np.ndarray) -> Lists:
        return gather(rows[chosen], terms.filter(chosen), len(posts))

    is_word = kinds <= Kind.CASELESS
    found = {
        "words": lists(is_word),
        "entities": lists(is_word & _is_name(tokens)),
        "hashtags": lists(kinds == Kind.HASHTAG),
        "mentions": lists(kinds == Kind.MENTION),
        "language": pd.array(langs, dtype="str"),
    }
    vectors = None
    if config.spacy_model:
        entities, vectors = pretrained.spacy_annotations(texts.tolist(), config.spacy_model)
        if entities is not None:
            found["entities"] = pd.arrays.ArrowExtensionArray(pa.array(entities, STRINGS))
    found = _with_given(found, posts, config)
    if config.text_encoder:
        vectors = pretrained.sentence_vectors(texts.tolist(), config.text_encoder)
    if vectors is not None:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        found["vector"] = pd.arrays.ArrowExtensionArray(column)
    return posts.assign(**{name: column for name, column in found.items() if name not in posts})


def _with_given(found: dict[str, Lists], posts: pd.DataFrame, config: ExtractionConfig) -> dict[str, Lists]:
    """Put in the terms that came with the posts: links, a platform's mentions, a corpus's own terms."""

    def given(column: str, spell: Callable[[pd.Series], pd.Series]) -> tuple[np.ndarray, pa.Array]:
        rows, values = flatten(posts[column] if column in posts else pd.Series([], dtype=object))
        return rows, to_arrow(spell(pd.Series(values, dtype="str"))).cast(pa.string()) if len(
            rows
        ) else values

    def merge(name: str, rows: np.ndarray, values: pa.Array, replaced: np.ndarray) -> None:
        if len(rows) or len(replaced):
            own_rows, own = flatten(pd.Series(found[name]))
            keep = ~np.isin(own_rows, replaced)
            both = pa.concat_arrays([own.filter(keep), values])
            found[name] = gather(np.append(own_rows[keep], rows), both, len(posts))

    found = dict(found)
    merge("entities", *given("platform_links", _plain_links), np.array([]))
    rows, accounts = given("platform_mentions", _plain_terms)
    merge("mentions", rows, accounts, replaced=rows)
    if config.terms == "distributed":
        own = {name: given(column, _plain_terms) for name, column in CORPUS_TERMS.items()}
        covered = np.concatenate([rows for rows, _ in own.values()])
        for name in TERM_COLUMNS:
            merge(name, *own.get(name, (covered[:0], pa.array([], pa.string()))), covered)
    return found


def _plain_terms(terms: pd.Series) -> pd.Series:
    return terms.str.removeprefix("@").str.lower()


def _plain_links(links: pd.Series) -> pd.Series:
    """One spelling for a page, however it was shared."""
    links = links.str.replace(r"(?i)^https?://(www\.|m\.|mobile\.)?|#.*", "", regex=True)
    links = links.str.replace(_TRACKING, r"\1", regex=True).str.replace(r"([?&])&+", r"\1", regex=True)
    return links.str.rstrip("/?&")


def _tokens(texts: pd.Series, tags: pd.Series, langs: np.ndarray) -> pd.DataFrame:
    parts = []
    for lang, rows in sorted(pd.Series(langs).groupby(langs).indices.items()):
        cutter = tokenizer_for(lang, len(rows), len(texts))
        written = tokenize(texts.iloc[rows], lang, cutter)
        for part in (written, *_tag_tokens(tags.iloc[rows], written, lang, cutter)):
            parts.append(part.assign(row=rows[part.row]))
    return pd.concat(parts, ignore_index=True)


def _tag_tokens(tags: pd.Series, written: pd.DataFrame, lang: str, cutter: str) -> list[pd.DataFrame]:
    """Each tag as words and as a hashtag. Platforms list those that are `written` too, which count once."""
    rows, values = flatten(tags)
    if not len(rows):
        return []
    names = pd.Series(values, dtype="str").str.lstrip("#")
    whole = names.map({name: fold("".join(name.split()), lang) for name in names.unique()}).astype("str")
    hashtags = pd.MultiIndex.from_frame(written.loc[written.kind == Kind.HASHTAG, ["row", "term"]])
    new = ~pd.MultiIndex.from_arrays([rows, whole]).isin(hashtags)
    rows, words = rows[new], tokenize(names[new], lang, cutter)
    return [
        words.assign(row=rows[words.row], kind=Kind.CASELESS.value),
        pd.DataFrame({"row": rows, "term": whole[new], "kind": Kind.HASHTAG.value, "opens": False}),
    ]


def _is_name(tokens: pd.DataFrame) -> np.ndarray:
    """A word is a name if the block capitalises it more often than not, where that is a free choice.

    Openings of sentences and posts in title case or capitals say little, so they count for a tenth.
    """
    rows, (terms, _) = tokens.row.to_numpy(), pd.factorize(tokens.term)
    capital, lower = (tokens.kind == Kind.CAPITAL).to_numpy(), (tokens.kind == Kind.LOWER).to_numpy()
    forced = tokens.opens.to_numpy() | (np.bincount(rows, lower) == 0)[rows]
    votes = np.bincount(terms, capital * np.where(forced, 0.1, 1.0) - lower)
    return (votes > 0.15)[terms]


def extracted(block: Block, config: ExtractionConfig) -> Block:
    """`block`, extracted unless it comes so from a corpus."""
    return block if "words" in block.posts else Block(block.key, extract(block.posts, config))
