"""What a block's groups can continue: the events that are still alive, and the pending groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import best_within
from hmg.labels import UNKNOWN
from hmg.models.detectors.default.config import StoriesConfig
from hmg.models.detectors.memory import EXPIRY_BLOCKS, EXPIRY_HOURS, REMEMBERED_BLOCKS, Memory
from hmg.models.groups import Groups
from hmg.models.members import NONE, commonest

ORIGIN_DECAY = 0.5
WEIGHT_STEPS = 64  # Such weights keep float32 counts exact, which the spread of times depends on.
# What is known of a remembered group. `age` counts blocks, and `idle` the hours since its block ended.
_ROW = np.dtype([
    *(("event", "i8"), ("label", "i8"), ("score", "f8"), ("account", "u8"), ("key", "u8")),
    *(("age", "i8"), ("idle", "f8")),
])  # fmt: skip


@dataclass(frozen=True)
class Stories:
    groups: Groups  # Each is the sum of its groups in all blocks, in which the older ones count less.
    latest: Groups  # The sum of the stems and times in its last block.
    origin: Groups  # The sum of its words, in which the later blocks count less.
    # A row for each: `event` (NONE if pending), `label`, `blocks`, `span` in hours, and for a pending
    # one its `score`, `account` and `key`.
    table: pd.DataFrame


def stories_of(past: Sequence[Memory], start_hours: float, config: StoriesConfig) -> Stories | None:
    """The stories that can go on in a block that starts at `start_hours`, if there are any."""
    parts = _parts(past, start_hours, config)
    if not parts:
        return None
    rows = np.concatenate([own for _, own in parts])
    _adopt(rows, past)
    story = pd.factorize(np.where(rows["event"] != NONE, rows["event"], -1 - np.arange(len(rows))))[0]
    last, first = (rows[best_within(story, ages)] for ages in (rows["age"].max() - rows["age"], rows["age"]))
    span = first["idle"] - last["idle"]
    alive = last["idle"] <= np.fmax(config.wait_hours, config.patience * span)
    alive |= (last["event"] == NONE) | (np.isnan(last["idle"]) & (last["age"] <= EXPIRY_BLOCKS))
    if not alive.any():
        return None

    part = np.repeat(np.arange(len(parts)), [len(own) for _, own in parts])
    is_needed = np.bincount(part, alive[story]) > 0
    groups = Groups.concat([each for (each, _), needed in zip(parts, is_needed) if needed])
    places = np.flatnonzero(alive[story][is_needed[part]])
    rows, story, last = rows[alive[story]], (alive.cumsum() - 1)[story[alive[story]]], last[alive]

    def summed(groups: Groups, weights: np.ndarray) -> Groups:
        members = sparse.csr_array((weights.astype(np.float32), (story, places)), (len(last), len(groups)))
        members.eliminate_zeros()
        return groups.add_up(members)

    behind = np.fmin(rows["age"] - last["age"][story], (rows["idle"] - last["idle"][story]) / 24)
    turn = pd.Series(rows["age"]).groupby(story).rank(method="dense", ascending=False).to_numpy()
    table = {name: last[name] for name in ("event", "score", "account", "key")} | {
        "label": commonest(story, rows["label"], len(last)),
        "blocks": turn[best_within(story, turn)],
        "span": span[alive],
    }
    return Stories(
        summed(groups, np.ceil(WEIGHT_STEPS * config.decay**behind) / WEIGHT_STEPS),
        summed(groups.only("stem", "time"), rows["age"] == last["age"][story]),
        summed(groups.only("word"), ORIGIN_DECAY ** (turn - 1)),
        pd.DataFrame(table),
    )


def _adopt(rows: np.ndarray, past: Sequence[Memory]) -> None:
    """Give pending groups the numbers of the events that later blocks took them to belong to."""
    for age, memory in zip(range(len(past), 0, -1), past):
        if (adopted := memory.adopted) and age < rows["age"][rows["event"] == NONE].max(initial=0):
            same = rows["key"][:, None] == adopted.keys
            same &= (
                np.isin(adopted.events, memory.events)
                & ((rows["event"] == NONE) & (rows["age"] > age))[:, None]
            )
            row, at = np.nonzero(same)
            rows["event"][row] = adopted.events[at]


def _parts(
    past: Sequence[Memory], start_hours: float, config: StoriesConfig
) -> list[tuple[Groups, np.ndarray]]:
    """Each block's events and its pending groups, with a row about each."""
    parts = []

    def add(groups: Groups, *columns: object) -> None:
        rows = np.empty(len(groups), _ROW)
        for name, column in zip(_ROW.names or (), columns, strict=True):
            rows[name] = column
        parts.append((groups, rows))

    for age, memory in zip(range(len(past), 0, -1), past):
        idle = start_hours - memory.end_hours
        if memory.groups and (age <= REMEMBERED_BLOCKS or idle <= EXPIRY_HOURS):
            add(memory.groups, memory.events, memory.labels, np.nan, 0, 0, age, idle)
        if (pending := memory.pending) and np.fmax(age, idle / 24) <= config.pending_blocks:
            labels = UNKNOWN if memory.pending_labels is None else memory.pending_labels
            add(pending.groups, NONE, labels, pending.scores, pending.accounts, pending.keys, age, idle)
    return parts
