"""What a call to `detect` gives back."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hmg.pipeline.developments import dominant, main_ones
from hmg.pipeline.presentation.html import render
from hmg.pipeline.presentation.terminal import NO_EVENTS, lead_title, local_times, plain
from hmg.pipeline.storage.run import Run

SHOWN_EVENTS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Detection:
    """What one call added. The run's own tables are read when first used."""

    run: Run
    added: int
    skipped: int  # Posts that the run already had.
    undated: int  # Posts without a time, among posts with one; they joined the newest block.
    textless: int  # Posts with an empty text.
    rows: pd.DataFrame | None = None  # The `id` and `block` of each row of a DataFrame, under its index.

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """A row for each row of the DataFrame that was given, under its index. For files, the whole run."""
        if self.rows is None:
            return self.run.assignments()
        rows = self.rows[["id", "block"]].reset_index(drop=True).dropna()  # Others were set aside.
        assigned = self.run.assignments(set(rows.block.unique()) or self.run.last_added)
        table = rows.astype(assigned.dtypes[["id", "block"]]).merge(assigned, how="left").set_axis(rows.index)
        table = table.reindex(range(len(self.rows))).set_axis(self.rows.index)
        table.attrs = assigned.attrs
        return table

    @cached_property
    def events(self) -> pd.DataFrame:
        """Every event of the run, the most notable first."""
        return self.run.events()

    @cached_property
    def developments(self) -> pd.DataFrame:
        """Every development of the run, in order of time."""
        return self.run.developments()

    def _sections(self) -> list[tuple[str, str, pd.DataFrame]]:
        """For each table to show: the text before it, the column of its ids, and its rows."""
        events = self.events[self.events.posts > 0].set_index("event", drop=False)
        counts = f"{self.added:,} post(s) added, {self.skipped:,} already there."
        found = f"{len(events):,} event(s) hold {events.posts.sum():,} posts." if len(events) else NO_EVENTS
        event, top = dominant(events.posts), events.head(SHOWN_EVENTS)
        own = self.developments[(self.developments.event == event) & (self.developments.posts > 0)]
        if event is None or own.empty:
            return [(f"{counts} {found}", "event", top)]
        shown = main_ones(own, SHOWN_EVENTS)
        rest = f"... and {len(own) - len(shown):,} lesser development(s).\n" * (len(shown) < len(own))
        return [
            (f"{counts}\n{lead_title(event, events['name'][event])}", "development", shown),
            (rest + found, "event", top),
        ]

    def __repr__(self) -> str:
        lines = []
        for text, column, table in self._sections():
            rows = zip(table[column], table.posts, table["name"])
            lines += [text, *(f"{label:<7} {size:>7,}  {plain(name)}" for label, size, name in rows)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        timezone = self.run.settings["timezone"]
        sections = [
            (text, column, table.assign(peak=local_times(table.peak, timezone)).to_dict("records"))
            for text, column, table in self._sections()
        ]
        return render("notebook.html", sections=sections)
