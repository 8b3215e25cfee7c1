"""What a run's manifest says. The fields are its JSON keys. Only a `RunWriter` stores it."""

from bisect import bisect_left
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

import numpy as np

from hmg.blocks import Key, key_order
from hmg.pipeline.events.levels import Level
from hmg.stray_times import regular

KeyedBy = Literal["column", "time", "call"]


@dataclass(kw_only=True)
class _Record:
    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


@dataclass(kw_only=True)
class _HasParts(_Record):
    """The parts of the tables of events and of developments in which it has rows."""

    event_parts: list[int] = field(default_factory=list)
    development_parts: list[int] = field(default_factory=list)

    def parts(self, level: Level) -> list[int]:
        return getattr(self, level.parts)

    def add_parts(self, level: Level, parts: list[int]) -> None:
        setattr(self, level.parts, sorted({*self.parts(level), *parts}))


@dataclass(kw_only=True)
class Entry(_HasParts):
    """One block. It stays, empty, if all of its posts are removed."""

    key: Key
    part: int
    model: int = 0
    posts: int = 0
    start_hours: float | None = None  # Of its first and last post, since 1970.
    end_hours: float | None = None
    undated: bool = False
    trained_on: bool = False
    provisional: bool = False  # It must be clustered again to equal the result of one call.


@dataclass(kw_only=True)
class Edit(_Record):
    """One correction by the user. A merge goes into the first of `events`."""

    action: Literal["merge", "split", "rename", "dismiss"]
    events: list[int]
    names: dict[str, str] = field(default_factory=dict)  # Of a rename, by id.
    into: int | None = None  # The event that a split opens.
    # Of a split, by the hash of a word. A post goes `into` the new event if its words add up to over 0.
    weights: dict[str, float] = field(default_factory=dict)
    developments: dict[str, int] = field(default_factory=dict)  # New numbers for those that changed event.
    parts: list[int] = field(default_factory=list)  # Of the blocks that it has changed.


@dataclass(kw_only=True)
class Manifest(_HasParts):
    settings: dict[str, Any]
    granularity: float
    semantic: str | None = None  # The sentence encoder that joins languages.
    models: list[dict[str, Any]] = field(default_factory=list)
    model: int = 0  # The one for new blocks.
    next_event: int = 1
    blocks: list[Entry] = field(default_factory=list)  # In order of key.
    keyed_by: KeyedBy | None = None
    first_number: int | None = None  # See `blocks.first_number`.
    last_added: list[Key] = field(default_factory=list)  # By the last call that added posts.
    counter_parts: list[int] = field(default_factory=list)
    index_sizes: list[int] = field(default_factory=list)
    forgotten_before_hours: float | None = None
    edits: list[Edit] = field(default_factory=list)
    unsent: list[str] = field(default_factory=list)  # The ids that still need an alert.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        lists: dict[str, type[_Record]] = {"blocks": Entry, "edits": Edit}
        inner = {
            name: [kind.from_json(each) for each in stored.get(name, [])] for name, kind in lists.items()
        }
        return super().from_json(stored | inner)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"blocks": [*map(vars, self.blocks)], "edits": [*map(vars, self.edits)]}

    def place_of(self, key: Key) -> int:
        """How many blocks come before `key`."""
        return bisect_left(self.blocks, key_order(key), key=lambda entry: key_order(entry.key))

    def entry(self, key: Key) -> Entry | None:
        return next((entry for entry in self.blocks[self.place_of(key) :][:1] if entry.key == key), None)

    def strays(self) -> list[Entry]:
        """The blocks whose few posts are dated far from all others."""
        timed = [entry for entry in self.blocks if entry.start_hours is not None]
        timed.sort(key=lambda entry: entry.start_hours or 0)
        kept = regular(*stretches(timed))
        return [*timed[: kept.start], *timed[kept.stop :]]

    def regular(self) -> list[Entry]:
        """The blocks that have posts and are not strays."""
        strays = {entry.part for entry in self.strays()}
        return [entry for entry in self.blocks if entry.posts and entry.part not in strays]

    @property
    def names(self) -> dict[str, str]:
        """Those that the user gave, by id. An event without one takes that of an event merged into it."""
        names: dict[str, str] = {}
        for edit in self.edits:
            given = [names[f"e{event}"] for event in edit.events if f"e{event}" in names]
            names |= {f"e{edit.events[0]}": given[0]} if edit.action == "merge" and given else edit.names
        return names


def stretches(entries: list[Entry]) -> np.ndarray:
    """Rows of their starts, ends and sizes, as `stray_times` takes them."""
    rows = [(entry.start_hours, entry.end_hours, entry.posts) for entry in entries]
    return np.array(rows, float).reshape(-1, 3).T
