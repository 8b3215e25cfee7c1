"""The posts that the report quotes, and the index through which it searches the others."""

from collections import defaultdict
from html import unescape
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow
from hmg.arrays.matrices import ranks_within
from hmg.cleaning.ids import addresses
from hmg.pipeline.events.levels import DEVELOPMENT
from hmg.pipeline.events.spread import REACTIONS
from hmg.pipeline.periods import Period
from hmg.pipeline.searching import descriptions, holding, index_of, post_texts
from hmg.pipeline.storage.run import Run
from hmg.posts import text_or_tags
from hmg.text.tokens import clean

SAMPLES, FEW_SAMPLES, TOP_POSTS = 8, 3, 3
LEADING_EVENTS = 1000  # Those after them get few samples.
POST_CHARACTERS, TERM_CHARACTERS = 400, 60
INDEXED_BYTES = 8_000_000  # Of posts' text. Their index takes about half as much.
_SHOWN = ("text", "author", "at", "url", *REACTIONS)
Record = dict[str, Any]


def shown_posts(run: Run, posts: pd.DataFrame, table: pd.DataFrame, central: pd.DataFrame) -> list[Record]:
    """For each row of `table`, its `first` post, its `top` posts and its `samples`.

    `posts` have their row as `rank`. Samples are the headline, and then posts that are spread evenly over
    the rest and are no copies.
    """
    ranks, tops = posts["rank"].to_numpy(), [ids[:TOP_POSTS] for ids in table.top_posts]
    posts = posts.assign(
        is_headline=posts.id.eq(central.headline_id.array.take(ranks))
        & posts.block.eq(central.block.array.take(ranks)),
        is_named=posts.id.isin([*table.first_post.dropna(), *(each for ids in tops for each in ids)]),
    )
    posts = posts.assign(
        is_sample=posts.is_headline
        | _spread(posts[posts.within], spare=2).reindex(posts.index, fill_value=False)
    )
    posts = texts_of(run, posts[posts.is_sample | posts.is_named])
    posts = posts.assign(at=posts["at"].where(posts.created_at.notna()))
    named = {(post["rank"], post["id"]): _quoted(post) for post in plain_rows(posts[posts.is_named])}

    posts = posts[posts.is_sample].sort_values(
        ["rank", "is_headline"], ascending=[True, False], kind="stable"
    )
    posts = posts.assign(words=clean(posts.text).str.lower()).drop_duplicates(["rank", "words"])
    samples = defaultdict(list)
    for post in plain_rows(posts[_spread(posts)]):
        samples[post["rank"]].append(_quoted(post))
    return [
        {
            "first": named.get((rank, first)),
            "top": [named[rank, each] for each in ids if (rank, each) in named],
            "samples": samples[rank],
        }
        for rank, (first, ids) in enumerate(zip(table.first_post, tops))
    ]


def _quoted(post: Record) -> Record:
    return {name: post[name] for name in _SHOWN if post[name] is not None}


def _spread(posts: pd.DataFrame, spare: int = 1) -> pd.Series:
    """Marks, at even steps from its first, `spare` times as many of each event's posts as it shows."""
    by_event = posts.groupby("rank")
    wanted = spare * np.where(posts["rank"] < LEADING_EVENTS, SAMPLES, FEW_SAMPLES)
    turn, sizes = by_event.cumcount(), by_event.id.transform("size")
    return turn * wanted // sizes != (turn - 1) * wanted // sizes


def texts_of(run: Run, posts: pd.DataFrame) -> pd.DataFrame:
    """Add what to show of them to some rows with `id`, `block` and `created_at`."""
    columns = ["text", "tags", "author", "url", *REACTIONS]
    parts = [
        part.loc[part.id.isin(posts.id), ["id", "block", *columns]]
        for part in run.posts(columns, set(posts.block))
    ]
    posts = posts.merge(pd.concat(parts), on=["id", "block"])
    texts, posts = text_or_tags(posts), posts.drop(columns="tags")
    # Platforms export "&" as "&amp;". The page shows the result as text, whatever it spells.
    texts = texts.str.replace(
        r"&(?:amp;)*(\w+;|#\w+;)|&amp;", lambda at: unescape(f"&{at[1] or ''}"), regex=True
    )
    texts = texts.str.replace(r"\[([^\[\]]*)\]\(https?:[^\s()]*\)", r"\1", regex=True).str.replace("**", "")
    texts = texts.mask(texts.str.len() > POST_CHARACTERS, texts.str[:POST_CHARACTERS] + "…")
    return posts.assign(text=texts, author=posts.author.str[:TERM_CHARACTERS], url=addresses(posts))


def plain_rows(table: pd.DataFrame) -> list[Record]:
    """Rows of Python values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def search_index(run: Run, events: pd.DataFrame, period: Period, search: str | None) -> tuple[str, Record]:
    """The `index_of` each event's description and distinct posts, in order of event, and how to read it.

    If there are too many, each event keeps as many as fit, spread over its life, and one that `search` found.
    """
    blocks = period.blocks(run) if period else None
    owners, texts = [np.arange(len(events))], [descriptions(events, run.table(DEVELOPMENT, blocks))]
    for posts in run.posts(["created_at", "text", "tags"], blocks):
        ranks = pd.Index(events.event).get_indexer(posts.event)
        kept = (ranks >= 0) & np.asarray(period.meets(posts.created_at, posts.created_at))
        owners.append(ranks[kept])
        texts.append(post_texts(posts[kept]))
    whole = pd.DataFrame({"event": np.concatenate(owners), "text": pd.array(pa.chunked_array(texts), "str")})
    whole = whole.drop_duplicates(ignore_index=True)
    ranks, found = whole.event.to_numpy(), to_arrow(whole.text)
    chance = np.random.default_rng(0).random(len(whole))
    turns = ranks_within(
        ranks, 2.0 * (whole.index < len(events)) + (holding(found, search) if search else 0) + chance
    )
    order = np.argsort(turns, kind="stable")
    kept = order[
        (pc.binary_length(found).to_numpy()[order].cumsum() <= INDEXED_BYTES)
        | (turns[order] < 1 + bool(search))
    ]
    kept = kept[np.argsort(ranks[kept], kind="stable")]
    about = {
        "texts": np.bincount(ranks[kept], minlength=len(events)).tolist(),
        "whole": len(kept) == len(whole),
    }
    return index_of(found.take(kept).cast(pa.string())), about
