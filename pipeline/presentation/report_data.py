"""What the report knows about each event and development: its curves, sample posts and shared terms.

Times are seconds on the run's local clock. In a run without times, a block's rank takes their place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hmg.pipeline.events.levels import EVENT, Level
from hmg.pipeline.events.spread import REACTIONS, TALLIES
from hmg.pipeline.events.tables import central_sightings
from hmg.pipeline.listing import sightings_in
from hmg.pipeline.periods import Period
from hmg.pipeline.presentation.report_posts import TERM_CHARACTERS, Record, plain_rows, shown_posts
from hmg.pipeline.storage.run import Run, with_plain_lists

TIMELINE_POINTS, CURVE_POINTS = 160, 60
# Each divides the next, so that the page can add up a fine curve to a coarser one.
_MINUTES = (1, 5, 15, 30, 60, 180, 360, 720, 1440, 7 * 1440, 28 * 1440, 364 * 1440, 3640 * 1440, 36400 * 1440)
_MONDAY = 4 * 24 * 3600  # Bars of a week or more start on one.
_FACTS = ("development", "event", "name", "posts", "authors", "trend", "start", "peak", "end", *REACTIONS)
_TERMS = ("entities", "hashtags", "keywords", "users")


@dataclass(frozen=True)
class Axis:
    start: int
    step: int
    points: int

    @classmethod
    def over(cls, first: float, last: float, points: int, *, timed: bool) -> Axis:
        """The finest round step that needs no more than about `points`."""
        steps = [60 * minutes for minutes in _MINUTES] if timed else [10**power for power in range(7)]
        step = next((step for step in steps if (last - first) / step < points), steps[-1])
        start = int(first - (first - _MONDAY * timed) % step)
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
        # A stray time would squeeze all else into one bar.
        usual = ~posts.block.isin(run.stray_blocks) | bool(period)
        self.drawn = self.posts[self.posts.within & self.posts["at"].notna() & usual]
        first, last = self.drawn["at"].agg(["min", "max"]).fillna(0)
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
        shown = shown_posts(self.run, posts[posts["rank"] >= 0], table, central)
        at, rows = self.drawn["at"].to_numpy(), self.drawn.groupby(level.name).indices
        columns = [*_TERMS, *(f"{kind}_shares" for kind in _TERMS)]
        terms = with_plain_lists(central[columns]).to_dict("records")
        weights = central[["entity_weight", "word_weight", "user_weight"]].round(3).to_numpy().tolist()
        measured = plain_rows(pd.DataFrame({"posts": central.posts, "at": self.clock(central.start)}))
        table = table.assign(**{name: self.clock(table[name]) for name in ("start", "peak", "end")})
        for rank, event in enumerate(plain_rows(table)):
            own = at[rows.get(event[level.name], [])]
            axis = self.axis if level is EVENT or not len(own) else self._curve_axes[event["event"]]
            counts = axis.counts(own)
            yield {
                **{name: event[name] for name in _FACTS if name in event},
                **{kind: list(zip(event[kind], event[counted])) for kind, counted in TALLIES.items()},
                "place": event["place"] and event["place"][:TERM_CHARACTERS],
                "shown": event.get("period_posts", event["posts"]),
                "core": round(event["core"], 1),
                "score": round(event["score"], 2),
                "timeline": [[point, int(counts[point])] for point in np.flatnonzero(counts).tolist()],
                "curve": self._curve(own),
                "terms": {kind: _shares(terms[rank], kind) for kind in _TERMS},
                "weights": weights[rank],
                "measured": measured[rank],
                **shown[rank],
            }

    @cached_property
    def _curve_axes(self) -> dict[str, Axis]:
        """Of the events that have developments."""
        posts = self.drawn[self.drawn.event.isin(self.drawn.event[self.drawn.development.notna()])]
        spans = posts.groupby("event")["at"].agg(["min", "max"]).itertuples()
        return {event: Axis.over(first, last, CURVE_POINTS, timed=self.timed) for event, first, last in spans}

    def _curve(self, positions: np.ndarray) -> Record | None:
        if not len(positions):
            return None
        axis = Axis.over(positions.min(), positions.max(), CURVE_POINTS, timed=self.timed)
        return {"start": axis.start, "step": axis.step, "counts": axis.counts(positions).tolist()}


def _shares(terms: Record, kind: str) -> list[tuple[str, int]]:
    pairs = zip(terms[kind], terms[f"{kind}_shares"])
    return [(term[:TERM_CHARACTERS], round(100 * share)) for term, share in pairs]
