"""What the report knows about each event and development: its curves, sample posts and shared terms.

Times are seconds on the run's local clock. In a run without times, a block's rank takes their place.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from typing import Any

import numpy as np
import pandas as pd

from hmg.cleaning.ids import addresses
from hmg.pipeline.events.levels import EVENT, Level
from hmg.pipeline.events.tables import central_sightings
from hmg.pipeline.listing import sightings_in
from hmg.pipeline.periods import Period
from hmg.pipeline.storage.run import Run, with_plain_lists
from hmg.posts import text_or_tags
from hmg.text.tokens import clean

TIMELINE_POINTS, CURVE_POINTS = 160, 60
SAMPLES, FEW_SAMPLES = 8, 3
LEADING_EVENTS = 1000  # Those after them get few samples.
POST_CHARACTERS, TERM_CHARACTERS = 400, 60
_MINUTES = (1, 5, 15, 30, 60, 180, 360, 720, 1440, 7 * 1440, 28 * 1440, 364 * 1440, 3640 * 1440, 36400 * 1440)
_FACTS = ("development", "event", "name", "posts", "authors", "trend", "start", "peak", "end")
_TERMS = ("entities", "hashtags", "keywords", "users")
Record = dict[str, Any]


@dataclass(frozen=True)
class Axis:
    start: int
    step: int
    points: int

    @classmethod
    def over(cls, first: float, last: float, points: int, *, timed: bool) -> "Axis":
        """The finest round step that needs no more than about `points`."""
        steps = [60 * minutes for minutes in _MINUTES] if timed else [10**power for power in range(7)]
        step = next((step for step in steps if (last - first) / step < points), steps[-1])
        start = int(first // step * step)
        return cls(start, step, int((last - start) // step) + 1)

    def counts(self, positions: np.ndarray) -> np.ndarray:
        return np.bincount(((positions - self.start) // self.step).astype(int), minlength=self.points)


class ReportData:
    """The posts behind `events` and their developments. Only the texts that the page shows stay in memory."""

    def __init__(self, run: Run, events: pd.DataFrame, period: Period) -> None:
        self.run, self.period, self.timed, keys = run, period, bool(run.spans), list(run.parts)
        ranks = {key: rank for rank, key in enumerate(keys)}
        wanted = [*events.first_block, *events.last_block, *(period.blocks(run) if period else keys)]
        reach = [ranks[key] for key in wanted or keys[-1:]]
        keys = keys[min(reach) : max(reach) + 1]
        posts = pd.concat(run.posts(["created_at"], keys), ignore_index=True)
        self.posts = posts.assign(
            at=self.clock(posts.created_at) if self.timed else posts.block.map(ranks).astype(float),
            within=period.meets(posts.created_at, posts.created_at),
        )
        self.positions = self.posts["at"][self.posts.within].dropna().to_numpy()
        first, last = (self.positions.min(), self.positions.max()) if len(self.positions) else (0, 0)
        self.axis = Axis.over(first, last, TIMELINE_POINTS, timed=self.timed)

    def clock(self, times: pd.Series) -> pd.Series:
        local = times.dt.tz_convert(self.run.settings["timezone"]).dt.tz_localize(None)
        return (local - pd.Timestamp(0, unit="us")).dt.total_seconds() // 1

    def records(self, table: pd.DataFrame, level: Level) -> Iterator[Record]:
        """One per row of events or developments, in order.

        An event's `timeline` is on the page's axis, and a development's on that of its event's curve.
        """
        if table.empty:
            return
        blocks = self.period.blocks(self.run) if self.period else None
        seen = sightings_in(self.run, level, blocks, self.period)
        central = central_sightings(seen, level).loc[table[level.name]].reset_index(drop=True)
        posts = self.posts.assign(rank=pd.Index(table[level.name]).get_indexer(self.posts[level.name]))
        samples, rows = self._samples(posts[posts["rank"] >= 0], central), posts.groupby("rank").indices
        columns = [*_TERMS, *(f"{kind}_shares" for kind in _TERMS)]
        terms = with_plain_lists(central[columns]).to_dict("records")
        weights = central[["entity_weight", "word_weight", "user_weight"]].round(3).to_numpy().tolist()
        table = table.assign(**{name: self.clock(table[name]) for name in ("start", "peak", "end")})
        at, within = posts["at"].to_numpy(), posts.within.to_numpy()
        for rank, event in enumerate(_plain(table)):
            own = rows[rank][~np.isnan(at[rows[rank]])]
            axis = self.axis if level is EVENT or not len(own) else self._curve_axes[event["event"]]
            counts = axis.counts(at[own[within[own]]])
            yield {
                **{name: event[name] for name in _FACTS if name in event},
                "place": event["place"] and event["place"][:TERM_CHARACTERS],
                "shown": event.get("period_posts", event["posts"]),
                "score": round(event["score"], 2),
                "timeline": [[point, int(counts[point])] for point in np.flatnonzero(counts).tolist()],
                "curve": self._curve(at[own]),
                "terms": {kind: _shares(terms[rank], kind) for kind in _TERMS},
                "weights": weights[rank],
                "block": str(central.block[rank])[:TERM_CHARACTERS],
                "samples": samples[rank],
            }

    @cached_property
    def _curve_axes(self) -> dict[str, Axis]:
        """Of the events that have developments."""
        posts = self.posts[self.posts.event.isin(self.posts.event[self.posts.development.notna()])]
        spans = posts.groupby("event")["at"].agg(["min", "max"]).dropna().itertuples()
        return {event: Axis.over(first, last, CURVE_POINTS, timed=self.timed) for event, first, last in spans}

    def _curve(self, positions: np.ndarray) -> Record | None:
        if not len(positions):
            return None
        axis = Axis.over(positions.min(), positions.max(), CURVE_POINTS, timed=self.timed)
        return {"start": axis.start, "step": axis.step, "counts": axis.counts(positions).tolist()}

    def _samples(self, posts: pd.DataFrame, central: pd.DataFrame) -> dict[int, list[Record]]:
        """By rank: the headline, and then posts that are spread evenly over the rest and are no copies."""
        is_headline = (posts.id.array == central.headline_id.array.take(posts["rank"])) & (
            posts.block.array == central.block.array.take(posts["rank"])
        )
        posts = posts.assign(is_headline=is_headline)[posts.within | is_headline]
        posts = texts_of(self.run, posts[posts.is_headline | _spread(posts, spare=2)])
        posts = posts.assign(words=clean(posts.text).str.lower())
        posts = posts.sort_values(["rank", "is_headline"], ascending=[True, False], kind="stable")
        posts = posts.drop_duplicates(["rank", "words"])
        posts = posts[_spread(posts)]
        samples = defaultdict(list)
        for post in _plain(posts.assign(at=posts["at"].where(posts.created_at.notna()))):
            samples[post["rank"]].append({name: post[name] for name in ("text", "author", "at", "url")})
        return samples


def _spread(posts: pd.DataFrame, spare: int = 1) -> pd.Series:
    """Marks, at even steps from its first, `spare` times as many of each event's posts as it shows."""
    by_event = posts.groupby("rank")
    wanted = spare * np.where(posts["rank"] < LEADING_EVENTS, SAMPLES, FEW_SAMPLES)
    turn, sizes = by_event.cumcount(), by_event.id.transform("size")
    return turn * wanted // sizes != (turn - 1) * wanted // sizes


def texts_of(run: Run, posts: pd.DataFrame) -> pd.DataFrame:
    """Add the `text`, `author` and `url` to show to some rows with `id`, `block` and `created_at`."""
    parts = [
        part.loc[part.id.isin(posts.id), ["id", "block", "text", "tags", "author", "url"]]
        for part in run.posts(["text", "tags", "author", "url"], set(posts.block))
    ]
    posts = posts.merge(pd.concat(parts), on=["id", "block"])
    texts, posts = text_or_tags(posts), posts.drop(columns="tags")
    # Platforms export "&" as "&amp;". The page shows the result as text, whatever it spells.
    texts = texts.str.replace(
        r"&(?:amp;)*(\w+;|#\w+;)|&amp;", lambda at: unescape(f"&{at[1] or ''}"), regex=True
    )
    texts = texts.mask(texts.str.len() > POST_CHARACTERS, texts.str[:POST_CHARACTERS] + "…")
    return posts.assign(text=texts, author=posts.author.str[:TERM_CHARACTERS], url=addresses(posts))


def _shares(terms: Record, kind: str) -> list[tuple[str, int]]:
    pairs = zip(terms[kind], terms[f"{kind}_shares"])
    return [(term[:TERM_CHARACTERS], round(100 * share)) for term, share in pairs]


def _plain(table: pd.DataFrame) -> list[Record]:
    """Rows of Python values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
