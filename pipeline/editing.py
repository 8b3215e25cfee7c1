"""Correct a run's events by hand, and turn the corrections into labels to train on."""

from pathlib import Path

import numpy as np
import pandas as pd

from hmg.errors import InputError, quoted
from hmg.pipeline.changing import changing
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level
from hmg.pipeline.sources import Inputs, paths_of
from hmg.pipeline.storage.manifest import Edit
from hmg.pipeline.storage.run import POSTS, Run
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.rewriting import RunWriter, Stored
from hmg.pipeline.streaming.splitting import goes_apart, split_weights
from hmg.pipeline.writers.files import Location
from hmg.posts import NO_EVENT, bare
from hmg.store import kind_of, part_name

USAGE = {
    "merge": "merge EVENT EVENT...",
    "split": "split EVENT",
    "rename": "rename EVENT NAME",
    "dismiss": "dismiss EVENT",
    "undo": "undo",
}
MAX_NAME_CHARACTERS = 200
SPLIT_POSTS = 20_000  # The rule of a split is made from a sample of at most so many.


def edit(run: Run | Location, action: str, *arguments: str) -> list[str]:
    """Merge, split, rename or dismiss events, or undo the last edit. Returns the ids that it concerns.

    For a merge the first is the event that stays, and for a split the second is the new one.
    """
    if action not in USAGE:
        raise InputError(f"There is no edit {quoted(action)}. Choose from {', '.join(USAGE)}.")
    wanted = len(USAGE[action].split()) - 1
    if len(arguments) != wanted and not (action == "merge" and len(arguments) > wanted):
        raise InputError(f"Write it like `hmg edit RUN {USAGE[action]}`. Put a name in quotes.")
    with changing(run.path if isinstance(run, Run) else Path(run)) as writer:
        edits = writer.manifest.edits
        if action == "undo" and not edits:
            raise InputError(f"{writer.path} has no edit to undo.")
        change = edits[-1] if action == "undo" else _new_edit(writer, action, arguments)
        stored = [
            (entry, writer.read(entry)) for entry in writer.manifest.blocks if entry.part in change.parts
        ]
        if action == "split":
            _prepare_split(writer, change, [each for _, each in stored])
        writer.manifest.edits = edits[:-1] if action == "undo" else [*edits, change]
        for entry, each in stored:
            writer.show(entry, each, Assigned.none(0))
        for level, sums in writer.sums.items():  # Names are put in as their part is summed.
            if level is EVENT or any("." in name for name in change.names):
                sums.touch_events(change.events)
        writer.drop_outdated()
    return list(change.names) or [f"e{number}" for number in [*change.events, change.into] if number]


def _new_edit(writer: RunWriter, action: str, arguments: tuple[str, ...]) -> Edit:
    run = Run(writer.path)
    found = [_existing(run, name) for name in (arguments[:1] if action == "rename" else arguments)]
    events = list(dict.fromkeys(EVENT.numbers(pd.Series([row.event for _, row in found])).tolist()))
    if action == "rename":
        (level, row), name = found[0], " ".join(str(arguments[1]).encode(errors="replace").decode().split())
        if not 0 < len(name) <= MAX_NAME_CHARACTERS:
            raise InputError(f"A name has 1 to {MAX_NAME_CHARACTERS} characters, and this has {len(name):,}.")
        return Edit(action="rename", events=events, names={row[level.name]: name})
    if any(level is not EVENT for level, _ in found):
        raise InputError(
            f"A development can only be renamed. To {action} its event, give {found[0][1].event}."
        )
    if action == "merge" and len(events) < 2:
        raise InputError(f"These are all e{events[0]} already. Give at least two different events.")
    seen = pd.concat(writer.sums[EVENT].touch_events(events))
    parts = sorted({run.parts[key] for key in seen.block[seen.number.isin(events) & (seen.posts > 0)]})
    return Edit.from_json({"action": action, "events": events, "parts": parts})


def _existing(run: Run, given: str) -> tuple[Level, pd.Series]:
    """The row of an id, or of the one that took it in."""
    name = "e" + str(given).strip().lower().removeprefix("e")
    level, row = DEVELOPMENT if "." in name else EVENT, run.row(name)
    if row is None:
        raise InputError(f"There is no {level.name} {quoted(name)} in {run.path}. `hmg events` lists them.")
    if isinstance(row.merged_into, str):
        row = run.row(row.merged_into)
    if row is None or not row.posts:
        raise InputError(f"{name} has no posts any more. `hmg events` lists those that have.")
    return level, row


def _prepare_split(writer: RunWriter, change: Edit, blocks: list[Stored]) -> None:
    words = pd.concat([each.block.posts.words[each.shown.events == change.events[0]] for each in blocks])
    words = words.iloc[np.random.default_rng(0).permutation(len(words))[:SPLIT_POSTS]].reset_index(drop=True)
    change.weights = split_weights(words)
    if not 0 < goes_apart(words, change.weights).sum() < len(words):
        raise InputError(
            f"The posts of e{change.events[0]} are too few or too alike in their words to split."
        )
    change.into = writer.manifest.next_event
    writer.manifest.next_event += 1


def edited_run(inputs: Inputs) -> tuple[pd.DataFrame, Run] | None:
    """If `inputs` is a run: the blocks that edits have changed, labelled as they now stand, and the run."""
    paths = paths_of(inputs)
    if len(paths) != 1 or kind_of(paths[0]) != "run":
        return None
    run = Run(paths[0])
    parts = {part for each in run.manifest.edits for part in each.parts}
    keys = [entry.key for entry in run.manifest.blocks if entry.part in parts and entry.posts]
    if not keys:
        raise InputError(
            f"{run.path} has no edits to learn from. Merge, split or dismiss events with `hmg edit`."
        )
    posts = pd.concat(
        [bare(run.store.table(part_name(POSTS, run.parts[key]))) for key in keys], ignore_index=True
    )
    # Ids need only be distinct within a block.
    return posts.assign(id=posts.index.astype("str"), event=run.assignments(keys).event.fillna(NO_EVENT)), run
