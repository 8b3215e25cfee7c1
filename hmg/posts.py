"""The table of posts that everything else relies on, made from any DataFrame."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.errors import InputError
from hmg.times import MISSING_MARKS, parse_times, quoted, refuse_rows

NO_EVENT = "-1"
MAX_TEXT_CHARACTERS = 100_000
COLUMNS = (
    "id",
    "text",
    "created_at",
    "author",
    "event",
    "tags",
    "lat",
    "lon",
    "lang",
    "url",
    "place",
    "block",
)
TAGS_DTYPE = pd.ArrowDtype(pa.list_(pa.string()))
ALIASES = {  # In order of preference.
    "id": "id_str tweet_id post_id",
    "text": "full_text tweet_text tweet content body",
    "created_at": "timestamp timestamp_utc created_utc datetime date time",
    "author": "username user_screen_name screen_name author_id user_id user account",
    "event": "event_id",
    "lat": "latitude",
    "lon": "longitude lng",
    "lang": "language",
}
_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""


def clean_posts(frame: pd.DataFrame, *, timezone: str = "UTC", source: str = "the posts") -> pd.DataFrame:
    """A new frame with the known columns in their fixed types, then any others, and no repeated post.

    `block` is present only if `frame` has it. Rows keep their order. Cleaning twice changes nothing.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Posts must be a pandas DataFrame with a text column, not {type(frame).__name__}.")
    indexed = [name for name in frame.index.names if name in COLUMNS and name not in frame.columns]
    frame = name_columns(frame.reset_index(indexed) if indexed else frame, source).reset_index(drop=True)

    def column(name: str) -> pd.Series:
        return frame[name] if name in frame else pd.Series(index=frame.index, dtype="str", name=name)

    tags = _tags(column("tags"), source)
    if len(frame) and "text" not in frame and not tags.list.len().any():
        found = ", ".join(quoted(name, 30) for name in frame.columns[:12])
        raise InputError(
            f"No text column in {source}; found {found}. Put each post's words in one named 'text'."
        )
    text = _strings(column("text"), source).fillna("")
    problem = f"is over {MAX_TEXT_CHARACTERS:,} characters long. Shorten or remove that post."
    refuse_rows(text.str.len() > MAX_TEXT_CHARACTERS, text, problem, source)
    author = as_strings(column("author"), source=source)
    posts = pd.DataFrame(
        {
            "id": as_strings(column("id"), source=source),
            "text": text,
            "created_at": parse_times(column("created_at"), timezone=timezone, source=source),
            "author": author.mask(author == "[deleted]"),
            "event": as_strings(column("event"), source=source),
            "tags": tags,
            "lat": _degrees(column("lat"), 90, source),
            "lon": _degrees(column("lon"), 180, source),
            "lang": _languages(column("lang"), source),
            "url": _names(column("url")),
            "place": _names(column("place")),
        }
    )
    if "block" in frame:
        posts["block"] = as_blocks(frame["block"], source=source)
    posts = pd.concat([posts, frame.loc[:, ~frame.columns.isin(COLUMNS)]], axis=1)
    if (missing := posts["id"].isna()).any():
        posts["id"] = posts["id"].fillna(_invent_ids(posts[missing]))
    return drop_repeats(posts, source=source)


def header_key(name: object) -> str:
    """The form in which names are compared: " Created At", "createdAt" and "created_at" are one."""
    return re.sub(r"(?<=[a-z])[ _-](?=[a-z])", "", str(name).strip().casefold())


def name_columns(frame: pd.DataFrame, source: str = "the posts") -> pd.DataFrame:
    """Give the known columns their standard names. An alias counts only when that name is absent."""
    names, keys = list(frame.columns), [header_key(name) for name in frame.columns]
    for known in COLUMNS:
        key = next((k for k in map(header_key, [known, *ALIASES.get(known, "").split()]) if k in keys), None)
        if key is None:
            continue
        if keys.count(key) > 1:
            raise InputError(f"More than one column of {source} is named {key!r}. Rename or remove one.")
        if key == "date" and "time" in keys:
            raise InputError(f"Date and time are two columns in {source}. Join them as 'created_at'.")
        names[keys.index(key)] = known
    return frame.set_axis(names, axis=1)


def as_strings(values: pd.Series, *, source: str = "the posts") -> pd.Series:
    """Ids or labels as trimmed strings, under the same index. Blanks are NA; 3, 3.0 and "3.0" are "3"."""
    column = values.reset_index(drop=True).rename(values.name or "value")
    text = _strings(column, source).str.strip()
    if not pd.api.types.is_integer_dtype(column):
        rounded = text.str.fullmatch(r"-?(\d[.,]\d+[eE]\+?\d\d|\d[eE]\+\d\d|\d{17,}\.0+|9\d{15}\.0+)")
        if pd.api.types.is_float_dtype(column) and column.dtype.itemsize < 8:
            rounded |= column.astype("float64").abs() >= 2**24
        problem = (
            "was turned into a floating-point number, which loses digits. Spreadsheets and pandas do this "
            "to long ids. Export the column again from the original, as text."
        )
        refuse_rows(rounded, text, problem, source)
        text = text.str.replace("\u2212", "-").str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return text.mask(text == "").set_axis(values.index).rename(values.name)


def as_blocks(values: pd.Series, *, source: str = "the posts") -> pd.Series:
    """Block keys under a fresh index: int64 if all are whole numbers, otherwise strings."""
    keys = as_strings(values, source=source).reset_index(drop=True)
    refuse_rows(keys.isna(), keys.fillna(""), "is blank. Give every post one, or remove the column.", source)
    return keys.astype("int64") if keys.str.fullmatch(r"-?[0-9]{1,18}").all() else keys


def drop_repeats(posts: pd.DataFrame, *, source: str = "the posts") -> pd.DataFrame:
    """Keep one row of clean posts per id: the earliest, whatever the order. A label on any copy is kept."""
    copies = posts[posts["id"].duplicated(keep=False)]
    if copies.empty:
        return posts
    versions = copies.drop_duplicates(["id", "text"])
    if len(clashes := versions[versions["id"].duplicated()]):
        clash = clashes["id"].iloc[0]
        first, second = map(quoted, versions["text"][versions["id"] == clash].iloc[:2])
        raise InputError(
            f"The id {quoted(clash)} has different texts in {source}: {first} and {second}. "
            "Give each post its own id, or remove the id column."
        )
    copies = copies.loc[_canonical_order(copies)]
    labels = copies.groupby("id")["event"].transform("first")
    posts = posts.assign(event=posts["event"].fillna(labels))
    posts = posts.drop(copies.index[copies["id"].duplicated()]).reset_index(drop=True)
    return posts.assign(block=as_blocks(posts["block"])) if "block" in posts else posts


def _canonical_order(posts: pd.DataFrame) -> pd.Index:
    """Order rows that share a text by their other values. Labels only part rows that look the same."""
    names = [
        name
        for name in ("created_at", "block", "author", "lat", "lon", "lang", "url", "place")
        if name in posts
    ]
    others = posts.loc[:, ~posts.columns.isin(COLUMNS)]
    keys = [*(posts[name] for name in names), _joined(posts["tags"]), posts["event"]]
    keys += [column.astype(object).map(ascii) for _, column in others.items()]
    return pd.concat(keys, axis=1, ignore_index=True).sort_values(list(range(len(keys)))).index


def _invent_ids(posts: pd.DataFrame) -> pd.Series:
    # Tags and block count too, or photos without text and the same words in two files would pass as repeats.
    fields = [posts["author"], posts["created_at"].astype("int64"), _joined(posts["tags"])]
    keys = posts["text"]
    for field in [*fields, posts["block"] if "block" in posts else pd.Series("", index=posts.index)]:
        keys = keys + "\x1e" + field.astype("str").fillna("")
    hashes = pd.Series([blake2b(k.encode(), digest_size=8).hexdigest() for k in keys.tolist()], posts.index)
    twins = hashes.loc[_canonical_order(posts[hashes.duplicated(keep=False)])]
    return hashes + "-" + twins.groupby(twins).cumcount().reindex(posts.index, fill_value=0).astype("str")


def _joined(tags: pd.Series) -> pd.Series:
    return pd.Series(pc.binary_join(pa.array(tags), "\x1f"), index=tags.index, dtype="str")


def _strings(values: pd.Series, source: str) -> pd.Series:
    if values.dtype.kind in "iu":
        return pd.Series(pa.array(values).cast(pa.string()), dtype="str", name=values.name)
    if values.dtype.kind in "OSV" and not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object)
        if pd.api.types.infer_dtype(values) not in ("string", "integer", "empty"):
            nested = [isinstance(value, dict | list | tuple | set | np.ndarray) for value in values]
            problem = "is nested data. Flatten the posts so that this column holds one plain value."
            refuse_rows(nested, values, problem, source)
    try:
        return values.astype("str")
    except UnicodeError:  # Platforms that cut a text short can leave half an emoji.
        return values.map(_mend, na_action="ignore").astype("str")


def _names(values: pd.Series) -> pd.Series:
    """Strings that are only shown, so that anything else is dropped and not refused."""
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object).map(lambda value: _mend(value) if isinstance(value, str) else None)
    text = values.astype("str").str.strip()
    return text.mask(text == "")


def _mend(value: object) -> str:
    if isinstance(value, bytes):
        raise InputError(f"The value {quoted(value)} is not UTF-8 text. Decode its column first.")
    return re.sub("[\ud800-\udfff]", "\ufffd", str(value))


def _degrees(values: pd.Series, limit: int, source: str) -> pd.Series:
    if values.dtype.kind in "iuf":
        degrees = values.astype("float64")
    else:
        text = _strings(values, source).str.strip().str.replace(",", ".").str.replace("\u2212", "-")
        text = text.mask(text.str.lower().isin(MISSING_MARKS))
        is_number = text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
        refuse_rows(text.notna() & ~is_number, values, "is not a number. Use degrees, like -12.5.", source)
        degrees = text.astype("float64")
    problem = f"is outside -{limit} to {limit}. Use degrees, and check that lat and lon are not swapped."
    refuse_rows(degrees.abs() > limit, values, problem, source)
    return degrees


def _languages(values: pd.Series, source: str) -> pd.Series:
    codes = _strings(values, source).str.strip().str.lower().str.replace(r"[-_].*", "", regex=True)
    undetermined = codes.str.fullmatch("und|zxx|mul|mis|art|nan?|q[a-t][a-z]")
    return codes.where(codes.str.fullmatch("[a-z]{2,3}") & ~undetermined)


def _tags(values: pd.Series, source: str) -> pd.Series:
    if values.dtype == TAGS_DTYPE:
        lists = pa.chunked_array(pa.array(values)).combine_chunks()
    else:
        is_text = isinstance(values.dtype, pd.StringDtype)
        codes, cells = (
            values.factorize(use_na_sentinel=False) if is_text else (np.arange(len(values)), values)
        )
        parsed = [_tag_list(cell) for cell in cells.tolist()]
        problem = 'is not a list of words. Write tags like ["ferry", "strike"] or ferry|strike.'
        refuse_rows(np.array([tags is None for tags in parsed], dtype=bool)[codes], values, problem, source)
        lists = pa.array(parsed, pa.list_(pa.string())).take(codes)
    words = pc.utf8_trim_whitespace(lists.flatten())
    keep = pc.not_equal(words, "").fill_null(False)
    counts = np.bincount(pc.list_parent_indices(lists).filter(keep).to_numpy(), minlength=len(values))
    offsets = pa.array(np.r_[0, counts.cumsum()], pa.int32())
    return pd.Series(pa.ListArray.from_arrays(offsets, words.filter(keep)), dtype=TAGS_DTYPE)


def _tag_list(cell: object) -> list[str] | None:
    """The words of one cell, or None if it holds something else."""
    if isinstance(cell, str):
        cell = cell.strip()
        if not cell.startswith(("[", "{")):
            return re.split(r"[,|;]|\s(?=#)", cell if cell.isascii() else _mend(cell))
        cell = _parse_list(cell)
        if not isinstance(cell, list):
            return None
    if isinstance(cell, dict):
        return None
    items = sorted(cell, key=str) if isinstance(cell, set) else cell
    items = items if isinstance(items, Iterable) and not isinstance(items, bytes) else [items]
    words = []
    for item in items:
        if isinstance(item, str):
            words.append(item if item.isascii() else _mend(item))
        elif isinstance(item, Iterable):
            return None
        elif not pd.isna(item):
            words.append(str(item))
    return words


def _parse_list(cell: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    if re.fullmatch(rf"\[\s*(?:{_QUOTED}[,\s]*)*\]", cell):
        with suppress(ValueError, SyntaxError):  # Word by word: Python reads NumPy's ['a' 'b'] as ['ab'].
            return [ast.literal_eval(w) if "\\" in w else w[1:-1] for w in re.findall(_QUOTED, cell)]
    return cell[1:-1].split(",") if re.fullmatch(r"""\[[^][{}'"]*\]""", cell) else None
