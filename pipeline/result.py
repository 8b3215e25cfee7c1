"""What a call to `detect` gives back."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hmg.pipeline.display import NO_EVENTS, local_times, plain
from hmg.pipeline.pages import render
from hmg.pipeline.run import Run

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
        assigned = self.run.assignments(set(self.rows.block.unique()) or self.run.last_added)
        rows = self.rows[["id", "block"]].reset_index(drop=True).astype(assigned.dtypes[["id", "block"]])
        table = rows.merge(assigned, how="left").set_axis(self.rows.index)
        table.attrs = assigned.attrs
        return table

    @cached_property
    def events(self) -> pd.DataFrame:
        """Every event of the run, the most notable first."""
        return self.run.events()

    def _summary(self) -> tuple[str, pd.DataFrame]:
        events = self.events[self.events.posts > 0]
        counts = f"{self.added:,} post(s) added, {self.skipped:,} already there."
        found = f"{len(events):,} event(s) hold {events.posts.sum():,} posts." if len(events) else NO_EVENTS
        return f"{counts} {found}", events.head(SHOWN_EVENTS)

    def __repr__(self) -> str:
        summary, top = self._summary()
        rows = zip(top.event, top.posts, top["name"])
        return "\n".join([summary, *(f"{event:<7} {size:>7,}  {plain(name)}" for event, size, name in rows)])

    def _repr_html_(self) -> str:
        summary, top = self._summary()
        rows = top.assign(peak=local_times(top.peak, self.run.settings["timezone"])).to_dict("records")
        return render("notebook.html", summary=summary, events=rows, largest=top.posts.max())
