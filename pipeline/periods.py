"""The stretch of a run's time that `--since` and `--until` choose."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from hmg.blocks import BlockConfig, Key
from hmg.cleaning.times import TIME_DTYPE, parse_times
from hmg.errors import InputError, quoted
from hmg.pipeline.events.levels import Level
from hmg.pipeline.storage.run import Keys, Run

Moment = str | date | None
# Run.spans come from floating-point hours.
ROUNDING = pd.Timedelta(milliseconds=1)
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """From `since`, and before `until`. Either may be open."""

    since: pd.Timestamp | None = None
    until: pd.Timestamp | None = None

    @classmethod
    def of(cls, run: Run, since: Moment, until: Moment) -> Period:
        period = cls(_moment(run, since, "--since"), _moment(run, until, "--until"))
        if period.since is not None and period.until is not None and period.since >= period.until:
            raise InputError(f"--until must be later than --since. For one day, give {since} and the next.")
        if period and run.stray_blocks and run.oldest is not None and run.newest is not None:
            # An open end stops short of the strays, unless they are all that is asked for.
            first, last = run.oldest - ROUNDING, run.newest + ROUNDING
            closed = cls(period.since or first, period.until or last)
            return closed if closed.meets(first, last) else period
        return period

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None

    def meets(self, start: Any, end: Any) -> Any:
        """Whether times from `start` to `end`, single or in columns, reach into the period."""
        return (self.since is None or end >= self.since) & (self.until is None or start < self.until)

    def blocks(self, run: Run) -> list[Key]:
        spans = run.spans.items()
        return [key for key, (start, end) in spans if self.meets(start - ROUNDING, end + ROUNDING)]

    def choose(self, run: Run, blocks: Keys) -> Keys:
        """The period's blocks, or without a period the given ones."""
        if self and blocks is not None:
            raise InputError("Choose events by time or by block, not by both.")
        return self.blocks(run) if self else blocks

    def times(self, run: Run, level: Level) -> pd.Series:
        """The time of each post in the period that is in an event or development, under the id of that."""
        parts = (
            part.set_index(level.name).created_at for part in run.posts(["created_at"], self.blocks(run))
        )
        times = pd.concat([pd.Series(index=pd.Index([], "str"), dtype=TIME_DTYPE), *parts])
        return times[self.meets(times, times) & times.index.notna()]


def _before_newest(run: Run, length: pd.Timedelta) -> pd.Timestamp:
    """Where posts have dates but no times of day, the newest date stands for its whole day."""
    assert run.newest is not None
    ends = (time for span in run.spans.values() for time in span)
    recent = [time.round(ROUNDING) for time in ends if run.newest - length - _DAY <= time <= run.newest]
    for zone in (run.settings["timezone"], "UTC"):
        times = (time.tz_convert(zone) for time in recent)
        if all((time.hour, time.minute, time.second) == (0, 0, 0) for time in times):
            clock = run.newest.round(ROUNDING).tz_convert(zone).tz_localize(None) - length
            return (clock.floor("D") + _DAY).tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return run.newest - length


def _moment(run: Run, given: Moment, option: str) -> pd.Timestamp | None:
    if given is None:
        return None
    if run.newest is None:
        raise InputError(f"The posts of {run.path} have no times. Leave out {option}.")
    try:
        if re.fullmatch(r"\d+ ?[a-zA-Z]+", str(given).strip()):
            return _before_newest(run, pd.Timedelta(minutes=BlockConfig(block=str(given)).minutes))
        moment = parse_times(pd.Series([str(given)]), timezone=run.settings["timezone"]).iloc[0]
    except InputError, OverflowError, pd.errors.OutOfBoundsTimedelta:
        moment = pd.NaT
    if pd.isna(moment):
        raise InputError(
            f"Cannot read {option} {quoted(given)}. Write a time like 2024-05-07 or 2024-05-07T06:00, "
            "or a length before the newest post, like 12h or 2d."
        )
    return moment
