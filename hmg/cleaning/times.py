"""Turn a column of times, written in any common way, into UTC."""

import re
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.cleaning.cells import narrow, unguarded
from hmg.cleaning.row_errors import MISSING_MARKS, RowError, refuse_rows
from hmg.cleaning.zones import OFFSET, get_timezone, meanings
from hmg.errors import InputError, quoted

TIME_DTYPE = "datetime64[us, UTC]"

# 1979 to 2103. The units cannot overlap, and counters, spreadsheet serials and yyyymmddHHMM fall outside.
_EPOCH_SECONDS = (3e8, 4.2e9)
_YEARS = (1678, 2261)
_NO_TIME = "is not a time. Write it like 2024-03-01T14:30:00Z or as Unix seconds, or leave it empty."
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, 9)}
DATE_ORDERS = ("day-first", "month-first", "year-first")

_YEAR, _DAY = r"(?P<year>\d{4})", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH, _NAME = r"(?P<month>\d\d?)", rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
_ZONE = rf"{OFFSET}|[a-z]{{1,4}}|[a-z][a-z0-9. -]+ time|[a-z]+/[a-z_/-]+"
_HALF = r" ?(?:(?P<half>[ap])\.?m\.?)?"
_ZONED = rf"{_HALF} ?(?P<zone>{_ZONE})?(?: ?[(\[].*[)\]]| [a-z]{{3,4}})?"  # A name may follow an offset.
_TIME = rf"(?:(?:t|_|,? | at | [-·] ){_CLOCK}{_ZONED})?"
_EAST_ASIAN_CLOCK = (
    r"(?P<half>上午|下午|午前|午後|오전|오후)? ?(?P<hour>\d\d?)[:时時点시] ?(?P<minute>\d\d?)[分분]?"
    rf"(?:[: ]?(?P<second>\d\d?)[秒초]?)? ?(?P<zone>{_ZONE})?"
)
_MORNING = ("a", "上午", "午前", "오전")
_DAY_OR_MONTH_FIRST = rf"{_WEEKDAY}{_DAY}[-/.]{_MONTH}[-/.]{_ANY_YEAR}{_TIME}"
_RFC_2822 = rf"{_WEEKDAY}{_DAY} {_NAME} {_YEAR} {_CLOCK} (?P<zone>[ecmp][sd]t)"
_LAYOUTS = (
    # Most times are of this part of ISO 8601, and a short pattern is faster.
    rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)[t ](?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)"
    r"(?:\.(?P<fraction>\d+))?(?P<zone>z|[+-][01]\d:[0-5]\d)?",
    rf"{_WEEKDAY}{_NAME} {_DAY} {_CLOCK} (?:(?P<zone>{_ZONE}) )?{_YEAR}",  # Twitter
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    _RFC_2822,
    rf"{_WEEKDAY}{_DAY}\.?[- /]{_NAME},?[- /]{_ANY_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME} {_DAY},? {_YEAR}{_TIME}",
    rf"{_CLOCK}{_HALF} [-·] {_NAME} {_DAY},? {_YEAR}",  # As tweets show them.
    rf"{_CLOCK}{_HALF} [-·] {_DAY} {_NAME} {_YEAR}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:[t _-]?{_CLOCK}{_ZONED})?",
    rf"{_YEAR}[-/.年년] ?{_MONTH}[-/.月월] ?{_DAY}[.日号일]?(?: ?\(.\))?(?: ?{_EAST_ASIAN_CLOCK})?",
    _DAY_OR_MONTH_FIRST,
)
_EPOCH = r"\d{9,19}(\.\d*)?"
# As Unix times, these would be in the 2030s.
_STAMP = r"(199|20[0-3])\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d){0,2}"


def time_form(value: str) -> str | None:
    """How one value is written: "epoch", "date", "clock" (with no zone) or "zoned"; None if it is no time."""
    text = " ".join(value.strip("=\"' ").lower().split())
    if len(text) > 100 or not re.search(r"\d", text):
        return None
    if re.fullmatch(_EPOCH, text) and not re.fullmatch(_STAMP, text):
        return "epoch" if epoch_seconds(float(text)) else None
    for layout in _compiled():
        if found := layout.fullmatch(text):
            parts = found.groupdict("")
            month, day = _MONTHS.get(parts["month"]) or int(parts["month"]), int(parts["day"])
            if not 1 <= min(day, month) <= 12 or (parts.get("zone") and not meanings(parts["zone"])):
                return None
            return "zoned" if parts.get("zone") else "clock" if parts["hour"] else "date"
    return None


def epoch_seconds(number: float) -> float | None:
    scaled = (number / 1000**power for power in range(4))
    return next((each for each in scaled if _EPOCH_SECONDS[0] <= each < _EPOCH_SECONDS[1]), None)


@cache
def _compiled() -> list[re.Pattern[str]]:
    return [re.compile(layout, re.ASCII) for layout in _LAYOUTS]


def check_clock(timezone: str, date_order: str | None) -> ZoneInfo:
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"The date order is day-first, month-first or year-first, not {quoted(date_order)}.")
    return get_timezone(timezone)


def times_or_blanks(values: pd.Series, *, timezone: str, date_order: str | None) -> pd.Series:
    """As `parse_times`, but what cannot be read is NaT."""
    while True:
        try:
            return parse_times(values, timezone=timezone, date_order=date_order)
        except RowError as error:
            values = values.mask(np.isin(np.arange(len(values)), error.values.index))


def parse_times(
    values: pd.Series, *, timezone: str = "UTC", date_order: str | None = None, source: str = "the posts"
) -> pd.Series:
    """Times as `datetime64[us, UTC]` under a fresh index. Blanks are NaT; naive times are in `timezone`."""
    zone = check_clock(timezone, date_order)
    values = values.reset_index(drop=True).rename(values.name or "time")
    if isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_timestamp(values.dtype.pyarrow_dtype):
        values = pa.array(values).to_pandas().rename(values.name)
    if values.dtype.kind == "M":
        refuse_rows(values.notna() & ~values.dt.year.between(*_YEARS), values, _NO_TIME, source)
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return values.astype(TIME_DTYPE)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "M":
        return _localize(values.dt.as_unit("us"), values, zone, source)
    if pd.api.types.is_float_dtype(values) and values.dtype.itemsize < 8:
        refuse_rows(values.notna(), values, "was rounded to a 32-bit float. Export it as an integer.", source)

    if values.dtype == object:
        refuse_rows([isinstance(value, dict | list) for value in values], values, _NO_TIME, source)
    try:
        text = unguarded(narrow(values.dropna().astype("str")).str.strip()).str.lower()
    except UnicodeError:
        raise InputError(f"The column {values.name} of {source} holds bytes that are not text.") from None
    text = text[~text.isin(MISSING_MARKS)]
    text = text.str.replace(" +", " ", regex=True) if text.str.contains("  ", regex=False).any() else text
    times = pd.Series(pd.NaT, index=values.index, dtype=TIME_DTYPE, name=values.name)
    is_epoch = text.str.fullmatch(_EPOCH) & ~text.str.fullmatch(_STAMP)
    if is_epoch.any():
        times.loc[text.index[is_epoch]] = _from_epoch(text[is_epoch])
    left = text[~is_epoch]
    for layout in _LAYOUTS:
        if left.empty:
            break
        parts = _extract(left, layout)
        if parts.empty:
            continue
        written = values.loc[parts.index]
        if layout == _DAY_OR_MONTH_FIRST:
            parts = _settle_order(parts, written, date_order, source)
        elif layout == _RFC_2822:  # Which defines it as America's.
            parts["zone"] = parts["zone"].replace("cst", "-06")
        times.loc[parts.index] = _assemble(parts, written, zone, source)
        left = left.drop(parts.index)
    if times.count() == len(text):
        return times
    problem = "looks like a spreadsheet's day number. Format the column as dates, and save the file again."
    refuse_rows(left.str.fullmatch(r"[3-5]\d{4}([.,]\d+)?"), values.loc[left.index], problem, source)
    refuse_rows(times.loc[text.index].isna(), values.loc[text.index], _NO_TIME, source)
    return times


def _extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """One column per named group, for the rows that match. A group that took no part is ""."""
    found = pc.extract_regex(pa.chunked_array(pa.array(text)).combine_chunks(), f"^{pattern}$")
    matched = found.is_valid().to_numpy(zero_copy_only=False)
    parts = pa.Table.from_struct_array(found.drop_null()).to_pandas().set_axis(text.index[matched])
    return parts.assign(**{name: "" for name in ("zone", "fraction") if name not in parts})


def _integers(digits: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(digits.where(digits != "", "0")), pa.int64()).to_numpy()


def _from_epoch(text: pd.Series) -> pd.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size. Any other size is NaT."""
    number = pc.cast(pa.array(text), pa.float64()).to_numpy()
    micros = np.full(len(text), np.datetime64("NaT", "us"))
    for per_second in (1, 10**3, 10**6, 10**9):
        fits = (number >= _EPOCH_SECONDS[0] * per_second) & (number < _EPOCH_SECONDS[1] * per_second)
        if per_second == 10**9:  # Too many digits for a float.
            micros[fits] = _integers(text[fits].str.replace(r"\d{3}(\.\d*)?$", "", regex=True))
        else:
            micros[fits] = np.rint(number[fits] * (10**6 // per_second)).astype(np.int64)
    return pd.Series(micros, index=text.index).dt.tz_localize("UTC")


def _settle_order(parts: pd.DataFrame, written: pd.Series, order: str | None, source: str) -> pd.DataFrame:
    """Decide between 01/02/2024 as day/month and month/day: by `order`, or from the numbers over 12."""
    first, second = _integers(parts["day"]), _integers(parts["month"])
    is_short, last = parts["year"].str.len() == 2, _integers(parts["year"])
    if order == "year-first":
        refuse_rows(~is_short, written, "has the year last, but --date-order is year-first.", source)
        return parts.rename(columns={"day": "year", "year": "day"})
    # In a stream of posts, it is the day that changes.
    if not order and is_short.all() and last.max() <= 31 and second.max() <= 12:
        problem = "may have the year first. Pass --date-order year-first, day-first or month-first."
        is_doubtful = len(np.unique(last)) > len(np.unique(first))
        refuse_rows(is_short & is_doubtful, written, problem, source, whole_column=True)
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    cause = f"--date-order is {order}" if order else "other rows have the day first"
    order = order or ("day-first" if day_first.any() else "month-first" if month_first.any() else None)
    if order is None:
        bad = (first != second) & (first <= 12)
        problem = "is ambiguous. Pass --date-order day-first or month-first, or write dates year first."
    else:
        bad, part = (month_first, "month") if order == "day-first" else (day_first, "day")
        problem = f"has the {part} first, but {cause}. Write dates year first, like 2024-03-01."
    refuse_rows(bad, written, problem, source, whole_column=True)
    return parts.rename(columns={"day": "month", "month": "day"}) if order == "month-first" else parts


def _assemble(parts: pd.DataFrame, written: pd.Series, zone: ZoneInfo, source: str) -> pd.Series:
    """Times from the groups of one layout. Impossible ones, such as 30 February, are NaT."""
    year, day = _integers(parts["year"]), _integers(parts["day"])
    year = np.where(parts["year"].str.len() == 2, year + np.where(year < 69, 2000, 1900), year)
    hour, minute, second = (_integers(parts[name]) for name in ("hour", "minute", "second"))
    codes, names = parts["month"].factorize()
    month = np.array([_MONTHS.get(name) or int(name) for name in names])[codes]
    valid = (year >= _YEARS[0]) & (month >= 1) & (month <= 12) & (hour < 24) & (minute < 60) & (second <= 60)
    if "half" in parts:
        twelve_hour = (parts["half"] != "").to_numpy()
        valid &= ~twelve_hour | (hour <= 12)
        hour = np.where(twelve_hour, hour % 12 + 12 * ~parts["half"].isin(_MORNING).to_numpy(), hour)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid &= (days.astype("datetime64[M]") == months) & (year <= _YEARS[1])
    codes, names = parts["zone"].factorize()
    zones = [_zone(name, written[codes == at], zone, source) for at, name in enumerate(names)]
    offset_minutes = np.array([each if isinstance(each, int) else 0 for each in zones])[codes]
    micros = ((hour * 60 + minute - offset_minutes) * 60 + second) * 10**6
    micros += _integers(parts["fraction"].str.slice(0, 6).str.pad(6, "right", "0"))
    clock = pd.Series(days + micros.astype("timedelta64[us]"), index=parts.index).where(valid)
    times = clock.dt.tz_localize("UTC")
    for at, each in enumerate(zones):
        if isinstance(each, ZoneInfo):
            times = times.mask(codes == at, _localize(clock.where(codes == at), written, each, source))
    return times


def _zone(name: str, written: pd.Series, home: ZoneInfo, source: str) -> int | ZoneInfo:
    found = meanings(name, home) if name else [home]
    if not found:
        problem = "ends in no known time zone. Write an offset in its place, like +01:00."
        raise RowError(written, problem, source, False)
    if len(found) > 1:
        problem = (
            f"is ambiguous, as several time zones are called {name.upper()}. "
            "Name the one that is meant with --timezone, like Asia/Kolkata or America/Chicago."
        )
        raise RowError(written, problem, source, True)
    return found[0]


def _localize(clock: pd.Series, written: pd.Series, zone: ZoneInfo, source: str) -> pd.Series:
    times = clock.dt.tz_localize(zone if zone.key != "UTC" else "UTC", ambiguous="NaT", nonexistent="NaT")
    problem = f"is skipped or repeated when the clocks change in {zone.key}. Add its offset, like +01:00."
    refuse_rows(times.isna() & clock.notna(), written, problem, source, whole_column=True)
    return times.astype(TIME_DTYPE)
