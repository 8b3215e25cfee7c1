"""What the user is told about the columns that were missing and the records that were read."""

import logging
from collections.abc import Iterator, Sequence

import pandas as pd

from hmg.cleaning.fields import Fields
from hmg.errors import listed
from hmg.pipeline.readers.read_log import ReadLog, log
from hmg.pipeline.readers.setting_aside import Sorted

_COSTS = {
    "created_at": ("time", "its posts are not cut into days, and events have no start, peak or trend"),
    "author": ("author", "events have no accounts, and one account's flood can pass for an event"),
}


def choice_notes(
    fields: Fields | None, rows: pd.DataFrame, names: Sequence[str], source: str
) -> Iterator[tuple[int, str]]:
    """What a missing time or author costs. It is a warning if an unused column might hold one."""
    used = {column.name for columns in fields.chosen.values() for column in columns} if fields else set(names)
    unused = [name for name in map(str, names) if not any(f"{each}.".startswith(f"{name}.") for each in used)]
    for field, (what, cost) in _COSTS.items():
        is_needless = (fields and field in fields.asked) or (field == "created_at" and "block" in rows)
        if is_needless or rows[field].notna().any():
            continue
        note = f"No {what} was found in {source}, so {cost}."
        if unused:
            yield logging.WARNING, f"{note} If one of {listed(unused)} holds it, pass --column {field}=NAME."
        else:
            yield logging.INFO, note


def note_account(kept: int, found: Sorted, accounts: list[ReadLog], platforms: list[str]) -> None:
    place = accounts[0].name if len(accounts) == 1 else f"{len(accounts):,} files"
    place += f" ({', '.join(platforms)})" if platforms else ""
    others, rejects = sum(each.others for each in accounts), sum(len(each.rejects) for each in accounts)
    counts = f"{len(found.rows) - kept:,} duplicate, {others:,} not a post, {rejects:,} rejected"
    counts += "".join(
        f", {count:,} {name}" for name in ("private", "deleted") if (count := getattr(found, name))
    )
    if kept + others + found.private + found.deleted:
        log.info(f"Read {kept:,} post(s) from {place}; {counts}.")
    if found.private:
        log.warning(
            f"{found.private:,} post(s) are not public, and were set aside. "
            "If their authors have agreed, pass --include-private."
        )
    if rejects:
        log.warning("First rejected: %s", next(each for each in accounts if each.rejects).first_reject())
