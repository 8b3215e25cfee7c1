"""Find a post's fields among the columns of any table, flat or nested."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from hmg.cleaning import candidates, hints
from hmg.cleaning.columns import COLUMNS, KEYS, header_key, refuse_twins
from hmg.cleaning.profiles import TIME_KINDS, Column, columns_of
from hmg.cleaning.split_times import joined_time, time_parts
from hmg.cleaning.times import times_or_blanks
from hmg.errors import InputError, quoted

_FOUND = ("text", "created_at", "author", "id")  # By content too, and in this order.


@dataclass
class Fields:
    """Per field, its column; then, for the text, those that fill its blanks, and for the time, its parts."""

    chosen: dict[str, list[Column]]
    columns: list[Column]  # All that there are.
    asked: set[str]  # The fields that the caller settled.
    ties: dict[str, Column]  # The columns that would serve as well as the chosen ones.

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The fields under their standard names, and then the other columns of `frame`."""
        values = {}
        for field, (first, *others) in self.chosen.items():
            found = first.of(frame)
            if field == "created_at":
                found = joined_time(frame, first, others)
            elif others:
                for other in others:
                    is_blank = found.isna() | (found == "")
                    found = (
                        found.astype(object).mask(is_blank, other.of(frame).array)
                        if is_blank.any()
                        else found
                    )
            values[field] = found.reset_index(drop=True)
        taken = {columns[0].at for columns in self.chosen.values() if not columns[0].keys}
        rest = [at for at, name in enumerate(frame.columns) if at not in taken and name not in COLUMNS]
        parts = [pd.DataFrame(values, pd.RangeIndex(len(frame))), frame.iloc[:, rest].reset_index(drop=True)]
        return pd.concat(parts, axis=1).set_axis(frame.index)

    def described(self, field: str) -> str:
        names = (" + " if field == "created_at" else " or ").join(
            quoted(c.name, 50) for c in self.chosen[field]
        )
        return field if names == repr(field) else f"{field}={names}"

    def is_named(self, field: str) -> bool:
        """Whether the field has its standard name or an alias."""
        return field in self.chosen and self.chosen[field][0].key in KEYS[field]


def find_fields(frame: pd.DataFrame, source: str, asked: Mapping[str, str] | None = None) -> Fields:
    """`asked` names columns for some fields, which count where the table has them; "" leaves a field out."""
    fields = weigh_fields(frame, asked or {})
    keys = [column.key for column in fields.columns if not column.keys]
    for field, (column, *_) in fields.chosen.items():
        if field not in fields.asked and fields.is_named(field):
            refuse_twins(column.key, keys, source)
    for field, other in fields.ties.items():
        first = fields.chosen[field][0].name
        doubt = f"Both {quoted(first)} and {quoted(other.name)} of {source} could be {field}"
        if not fields.is_named("text"):
            raise InputError(f"{doubt}. Choose one, like --column {field}={quoted(first)}.")
        advice = f"For the other, pass --column {field}={quoted(other.name)}."
        logging.getLogger("hmg").warning(f"{doubt}, and the first is used. {advice}")
    return fields


def weigh_fields(frame: pd.DataFrame, asked: Mapping[str, str]) -> Fields:
    """As `find_fields`, but nothing is refused."""
    finder = _Finder(columns_of(frame), list(map(str, frame.columns)))
    settled = finder.asked = {field for field, name in asked.items() if finder.take_asked(field, name)}
    for field in COLUMNS:
        if field not in settled and field not in (*_FOUND, "channel"):
            finder.take(field, finder.by_name(field))
    channel = finder.by_name("channel")  # It may be the author too.
    for field in _FOUND:
        if field not in settled:
            finder.take(field, getattr(finder, field)())
    if channel and "channel" not in settled:
        finder.chosen["channel"] = [channel]
    if "created_at" in finder.chosen:
        finder.chosen["created_at"] += time_parts(finder.chosen["created_at"][0], finder.free)
    if "text" in finder.chosen and "text" not in settled:
        finder.chosen["text"] += finder.stand_ins(finder.chosen["text"][0])
    chosen = {field: finder.chosen[field] for field in COLUMNS if field in finder.chosen}
    return Fields(chosen, finder.columns, settled, finder.ties)


def position_of(name: str, names: Sequence[object]) -> int | None:
    """The column that a number counts to from 1, unless a column has that number as its name."""
    is_position = name.isdecimal() and 0 < int(name) <= len(names) and name not in map(str, names)
    return int(name) - 1 if is_position else None


class _Finder:
    """A standard name or an alias is believed, unless another column plainly holds the field better."""

    def __init__(self, columns: list[Column], names: list[str]) -> None:
        self.columns, self.free, self.names = columns, list(columns), names
        self.chosen: dict[str, list[Column]] = {}
        self.ties: dict[str, Column] = {}
        self.asked: set[str] = set()

    def take(self, field: str, column: Column | None) -> None:
        if column:
            self.chosen[field] = [column]
            self.free = [other for other in self.free if other is not column]

    def take_asked(self, field: str, name: str) -> bool:
        if not name:  # What would have been the field must not pass for another.
            self.free = [each for each in self.free if each.key not in KEYS[field]]
            return True
        key, at = header_key(name), position_of(name, self.names)
        found = [each for each in self.columns if header_key(each.name) == key or each.at == at]
        found = found or [each for each in self.columns if header_key(each.name).startswith(f"{key}.")]
        outer, *keys = name.split(".")
        if not found and keys and outer in self.names:  # No row of the sample has it.
            found = [Column(name, self.names.index(outer), tuple(keys), [])]
        if found:
            inner = _Finder(found, [])
            best = getattr(inner, field)() if field in _FOUND and len(found) > 1 else None
            self.take(field, best or found[0])
        return bool(found)

    def by_name(self, field: str) -> Column | None:
        """The first alias, at the top of the record or else inside a part that is about the post."""
        top = [each for key in KEYS[field] for each in self.free if each.key == key]
        inner = [
            each
            for key in KEYS[field][: 1 if field == "event" else None]
            for each in self.free
            if field not in (*_FOUND, "block") and _is_inner(each, key)
        ]
        if field in _FOUND:
            top.sort(key=lambda each: not each.filled)
        return next(iter(top + inner), None)

    def _ranked(self, rank: Callable[[Column], candidates.Rank]) -> list[tuple[tuple[float, ...], Column]]:
        ranks = [
            (rank(each), each) for each in self.free if each.name not in COLUMNS or each.name == "channel"
        ]
        return sorted(((r, each) for r, each in ranks if r is not None), key=lambda x: x[0], reverse=True)

    @property
    def _text(self) -> Column | None:
        return self.chosen["text"][0] if "text" in self.chosen else None

    @property
    def _unnamed(self) -> bool:
        """Whether even the text has no known name, so that names are little to go by."""
        return not self._text or self._text.key not in KEYS["text"]

    def text(self) -> Column | None:
        named = self.by_name("text")
        ranked = [(rank[0], each) for rank, each in self._ranked(candidates.as_text) if each is not named]
        if named:
            return next((each for _, each in ranked if _outdoes(each, named)), named)
        if "tags" in self.chosen and self.chosen["tags"][0].filled:  # Photos need no text.
            ranked = [(mass, each) for mass, each in ranked if each.share("prose") > 0.8]
        if not ranked:
            return None
        (most, best), *others = ranked
        for mass, other in others:
            if (
                mass > 0.75 * most
                and candidates.text_hint(other) == candidates.text_hint(best)
                and _mostly_differ(best, other)
            ):
                self.ties.setdefault("text", other)
        return best

    def stand_ins(self, text: Column) -> list[Column]:
        """A shared link or a headline has its words in another column."""
        if text.key == "text" or hints.COMMENT.search(text.words):
            return []
        return [
            each
            for _, each in self._ranked(candidates.as_text)
            if candidates.text_hint(each) >= 1 and not hints.COMMENT.search(each.words)
            if each.share("prose") > 0.5 and len(each.distinct) > 0.5 * each.filled
        ]

    def created_at(self) -> Column | None:
        named, ranked = self.by_name("created_at"), self._ranked(candidates.as_time)
        if named and named.share(*TIME_KINDS) >= 0.5:
            has_clock = any(each.key == "time" for each in time_parts(named, self.free))
            finer = (each for _, each in ranked if not has_clock and _is_finer(each, named))
            return next(finer, named)
        if not ranked:
            return named
        (best_rank, best), *others = ranked
        for rank, other in others:
            if rank[:-1] == best_rank[:-1] and rank[-1] > 0.9 * best_rank[-1] and _times_differ(best, other):
                self.ties.setdefault("created_at", other)
        return best

    def author(self) -> Column | None:
        named = self.by_name("author")
        if named and named.filled:
            return named
        ranked = self._ranked(partial(candidates.as_author, unnamed=self._unnamed))
        return ranked[0][1] if ranked else named

    def id(self) -> Column | None:
        named, text = self.by_name("id"), self._text
        is_comment = bool(text and hints.COMMENT.search(text.words))
        is_parents = bool(named and is_comment and named.key in ("postid", "photoid", "documentid"))
        if named and not is_parents and candidates.is_own(named, text):
            return named
        # Runs that were started with --column text=NAME hold derived ids, and must go on getting them.
        is_asked = "text" in self.asked and not (text and text.name.isdecimal())
        unnamed = self._unnamed and not named and not is_asked
        ranked = [each for _, each in self._ranked(partial(candidates.as_id, text=text, unnamed=unnamed))]
        if named or is_comment:
            # The id of the video or article that comments are under is unique too, if each has only one.
            ranked = [each for each in ranked if not re.search("post|video|article", each.last_words)]
        if ranked:
            return ranked[0]
        return None if named and is_parents and not candidates.is_own(named, text) else named


def _is_inner(column: Column, key: str) -> bool:
    outer, _, last = column.name.rpartition(".")
    if not outer or header_key(last) != key or not column.filled:
        return False
    words = hints.words_of(outer)
    is_own = not any(pattern.search(words) for pattern in (hints.ACCOUNT, hints.OTHER_POST))
    return is_own and not column.is_in_list and (key != "url" or "." not in outer)


def _outdoes(other: Column, named: Column) -> bool:
    """Whether `other` is the text although `named` has a text's name: it may be a parent's, or a type."""
    hint, more = candidates.text_hint(other), len(other.distinct) / max(len(named.distinct), 0.1)
    if other.share("prose") < 0.5 or hint < 1 - (named.key != "text"):
        return False
    if hints.COMMENT.search(other.last_words) and not hints.OTHER_POST.search(other.words) and more > 1.2:
        return named.filled > 1.2 * len(named.distinct) or not named.filled
    if named.key == "text":
        return not named.filled
    if named.share("prose", "word") < 0.5:
        return True
    repeats = named.filled / len(named.distinct)
    return more >= 2 and (
        named.share("prose") < 0.2 or (hint == 2 and repeats >= 2) or (hint > 0 and repeats >= 10)
    )


def _is_finer(other: Column, named: Column) -> bool:
    """Whether `other` is the time of `named` with its hour, or with its zone as `date_unixtime` is."""
    if named.share("date") > 0.5:
        is_posted = hints.POSTED.search(other.words) or hints.TIME.search(other.words)
        return bool(is_posted) and other.share("date") < 0.5 and not hints.LATER.search(other.words)
    is_variant = other.words.startswith(f"{named.words} ") and other.share("zoned", "epoch") > 0.5
    return is_variant and named.share("clock") > 0.5


def _times_differ(one: Column, other: Column) -> bool:
    first, second = (
        times_or_blanks(pd.Series(each.texts[:20]), timezone="UTC", date_order="day-first")
        for each in (one, other)
    )
    return not ((first - second).abs() < pd.Timedelta(minutes=1)).any() and _mostly_differ(one, other)


def _mostly_differ(one: Column, other: Column) -> bool:
    pairs = [(first[:20], second[:20]) for first, second in zip(one.texts, other.texts) if first and second]
    return sum(first != second for first, second in pairs) > 0.5 * len(pairs)
