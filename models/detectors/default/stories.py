"""What a block's groups can continue: the events that are still alive, and the pending groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.labels import UNKNOWN
from hmg.models.detectors.default.config import StoriesConfig
from hmg.models.detectors.memory import EXPIRY_BLOCKS, EXPIRY_HOURS, REMEMBERED_BLOCKS, Memory
from hmg.models.groups import Groups
from hmg.models.members import NONE, commonest

ORIGIN_DECAY = 0.5
WEIGHT_STEPS = 64  # Such weights keep float32 counts exact, which the spread of times depends on.


@dataclass(frozen=True)
class Stories:
    groups: Groups  # Each is the sum of its groups in all blocks, in which the older ones count less.
    latest: Groups  # The sum of those in its last block.
    origin: Groups  # The same for the words alone, in which the later ones count less.
    # A row for each: `event` (NONE if pending), `label`, `blocks`, `span` in hours, `score` and `account`.
    table: pd.DataFrame


def stories_of(past: Sequence[Memory], start_hours: float, config: StoriesConfig) -> Stories | None:
    """The stories that can go on in a block that starts at `start_hours`, if there are any."""
    parts = _parts(past, start_hours, config)
    if not parts:
        return None
    rows = pd.concat([table.assign(part=at) for at, (_, table) in enumerate(parts)])
    rows = rows.rename_axis("row").reset_index()
    rows["story"] = rows.event.where(rows.event != NONE, -1 - rows.index)
    each = rows.groupby("story")
    rows["span"] = each.idle.transform("max") - (idle := each.idle.transform("min"))
    age = each.age.transform("min")
    rows["behind"], rows["is_latest"] = np.fmin(rows.age - age, (rows.idle - idle) / 24), rows.age == age
    waiting = idle <= np.maximum(EXPIRY_HOURS, config.patience * rows.span)
    rows = rows[waiting | (idle.isna() & (age <= EXPIRY_BLOCKS)) | (rows.event == NONE)]
    if rows.empty:
        return None
    groups = Groups.concat([parts[at][0].take(own.to_numpy()) for at, own in rows.groupby("part").row])
    story = pd.factorize(rows.story)[0]
    weights = np.ceil(WEIGHT_STEPS * config.decay ** rows.behind.to_numpy(np.float32)) / WEIGHT_STEPS
    each = rows.groupby(story)
    ahead = ORIGIN_DECAY ** (each.age.rank(method="dense", ascending=False).to_numpy(np.float32) - 1)
    table = each[["event", "span", "score", "account"]].first().assign(blocks=each.age.nunique())
    table["label"] = commonest(story, rows.label.to_numpy(), len(table))
    return Stories(
        groups.add_up(sparse.csr_array((weights, (story, np.arange(len(story)))))),
        groups.only("stem", "time").merge(np.where(rows.is_latest, story, NONE)),
        groups.only("word").add_up(sparse.csr_array((ahead, (story, np.arange(len(story)))))),
        table,
    )


def _parts(
    past: Sequence[Memory], start_hours: float, config: StoriesConfig
) -> list[tuple[Groups, pd.DataFrame]]:
    """Each block's events and its pending groups, with a row about each."""
    parts = []
    for age, memory in zip(range(len(past), 0, -1), past):
        idle = start_hours - memory.end_hours
        when = {"age": age, "idle": idle}
        if memory.groups and (age <= REMEMBERED_BLOCKS or idle <= EXPIRY_HOURS):
            own = {"event": memory.events, "label": memory.labels, "score": np.nan, "account": np.uint64(0)}
            parts.append((memory.groups, pd.DataFrame(own | when)))
        if (pending := memory.pending) and np.fmax(age, idle / 24) <= config.pending_blocks:
            labels = UNKNOWN if memory.pending_labels is None else memory.pending_labels
            own = {"event": NONE, "label": labels, "score": pending.scores, "account": pending.accounts}
            parts.append((pending.groups, pd.DataFrame(own | when)))
    return parts
