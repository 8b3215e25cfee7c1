"""Turn a column of times, written in any common way, into UTC."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.cleaning.row_errors import MISSING_MARKS, refuse_rows
from hmg.errors import InputError, quoted

TIME_DTYPE = "datetime64[us, UTC]"

# 1979 to 2103. The units cannot overlap, and counters, spreadsheet serials and yyyymmddHHMM fall outside.
_EPOCH_SECONDS = (3e8, 4.2e9)
_YEARS = (1678, 2261)
_NO_TIME = "is not a time. Write it like 2024-03-01T14:30:00Z or as Unix seconds, or leave it empty."
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, 9)}
_RFC_ZONES = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_YEAR, _DAY = r"(?P<year>\d{4})", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH, _NAME = r"(?P<month>\d\d?)", rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
_ZONE = r"z|utc?|gmt|(?:utc|gmt)?[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?"
_TIME = rf"(?:(?:t|,? | at ){_CLOCK} ?(?P<half>[ap]m)? ?(?P<zone>{_ZONE})?)?"
_DAY_OR_MONTH_FIRST = rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}{_TIME}"
_LAYOUTS = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",  # ISO 8601
    rf"{_WEEKDAY}{_NAME} {_DAY} {_CLOCK} (?:(?P<zone>{_ZONE}) )?{_YEAR}",  # Twitter
    rf"{_WEEKDAY}{_DAY} {_NAME} {_YEAR} {_CLOCK} (?P<zone>{_ZONE}|[ecmp][sd]t)(?: \(\w+\))?",  # RFC 2822
    rf"{_WEEKDAY}{_DAY}[- ]{_NAME}[- ]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME} {_DAY},? {_YEAR}{_TIME}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_TIME}",
    _DAY_OR_MONTH_FIRST,
)


def get_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        raise InputError(f"Unknown timezone {quoted(name)}. Use a name like UTC or Europe/Paris.") from None


def parse_times(
    values: pd.Series, *, timezone: str = "UTC", date_order: str | None = None, source: str = "the posts"
) -> pd.Series:
    """Times as `datetime64[us, UTC]` under a fresh index. Blanks are NaT; naive times are in `timezone`."""
    zone = get_timezone(timezone)
    if date_order not in (None, "day-first", "month-first"):
        raise InputError(f"The date order is day-first or month-first, not {quoted(date_order)}.")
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
        text = values.astype("str").str.strip().str.lower().dropna()
    except UnicodeError:
        raise InputError(f"The column {values.name} of {source} holds bytes that are not text.") from None
    text = text[~text.isin(MISSING_MARKS)].str.replace("[ \u00a0\u202f]{2,}|[\u00a0\u202f]", " ", regex=True)
    times = pd.Series(pd.NaT, index=values.index, dtype=TIME_DTYPE, name=values.name)
    is_epoch = text.str.fullmatch(r"\d{9,19}(\.\d*)?")
    if is_epoch.any():
        times.loc[text.index[is_epoch]] = _from_epoch(text[is_epoch])
    left = text[~is_epoch]
    for layout in _LAYOUTS:
        parts = _extract(left, layout)
        if parts.empty:
            continue
        written = values.loc[parts.index]
        if layout == _DAY_OR_MONTH_FIRST:
            parts = _settle_order(parts, written, date_order, source)
        times.loc[parts.index] = _assemble(parts, written, zone, source)
        left = left.drop(parts.index)
    problem = "looks like a spreadsheet's day number. Format the column as dates, and save the file again."
    refuse_rows(left.str.fullmatch(r"[3-5]\d{4}([.,]\d+)?"), values.loc[left.index], problem, source)
    refuse_rows(times.loc[text.index].isna(), values.loc[text.index], _NO_TIME, source)
    return times


def _extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """One column per named group, for the rows that match. A group that took no part is ""."""
    found = pc.extract_regex(pa.chunked_array(pa.array(text)).combine_chunks(), f"^{pattern}$")
    matched = found.is_valid().to_numpy(zero_copy_only=False)
    return pa.Table.from_struct_array(found.drop_null()).to_pandas().set_axis(text.index[matched])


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
    hour, minute, second = (_integers(parts[name]) for name in ("hour", "minute", "second"))
    codes, names = parts["month"].factorize()
    month = np.array([_MONTHS.get(name) or int(name) for name in names])[codes]
    valid = (year >= _YEARS[0]) & (month >= 1) & (month <= 12) & (hour < 24) & (minute < 60) & (second <= 60)
    if "half" in parts:
        twelve_hour = (parts["half"] != "").to_numpy()
        valid &= ~twelve_hour | (hour <= 12)
        hour = np.where(twelve_hour, hour % 12 + 12 * (parts["half"] == "pm").to_numpy(), hour)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid &= (days.astype("datetime64[M]") == months) & (year <= _YEARS[1])
    codes, names = parts["zone"].factorize()
    offset_minutes = np.array([_offset_minutes(name) for name in names])[codes]
    micros = ((hour * 60 + minute - offset_minutes) * 60 + second) * 10**6
    micros += _integers(parts["fraction"].str.slice(0, 6).str.pad(6, "right", "0"))
    clock = pd.Series(days + micros.astype("timedelta64[us]"), index=parts.index).where(valid)
    naive = parts["zone"] == ""
    return clock.dt.tz_localize("UTC").mask(naive, _localize(clock.where(naive), written, zone, source))


def _offset_minutes(zone: str) -> int:
    digits = "".join(filter(str.isdigit, zone))
    if not digits:
        return 60 * _RFC_ZONES.get(zone, 0)
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2]) + int(digits[2:] or 0))


def _localize(clock: pd.Series, written: pd.Series, zone: ZoneInfo, source: str) -> pd.Series:
    times = clock.dt.tz_localize(zone if zone.key != "UTC" else "UTC", ambiguous="NaT", nonexistent="NaT")
    problem = f"is skipped or repeated when the clocks change in {zone.key}. Add its offset, like +01:00."
    refuse_rows(times.isna() & clock.notna(), written, problem, source, whole_column=True)
    return times.astype(TIME_DTYPE)
