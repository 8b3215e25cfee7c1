from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmg.cleaning.times import parse_times
from hmg.errors import InputError

NOON = pd.Timestamp("2024-03-14 12:00", tz="UTC")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)


def parse(*values, **options):
    return parse_times(pd.Series(values), **options).tolist()


SPELLINGS = [
    "2024-03-14T12:00:00Z",
    " 2024-03-14 12:00 ",
    "2024-03-14 17:30:00+05:30",
    "2024-03-14T04:00:00.00000000-0800",
    "2024/3/14 12:00:00 UTC",
    "20240314T120000Z",
    "Thu Mar 14 12:00:00 +0000 2024",
    "Thu, 14 Mar 2024 13:00:00 +0100",
    "Thu, 14 Mar 2024 07:00:00 EST",
    "March 14, 2024 at 12:00\u202fPM",
    "14.03.2024 12:00",
    "Thu Mar 14 05:00:00 PDT 2024",
    "2024-03-14 09:00:00 BRT",
    "2024-03-14 08:00:00 Eastern Daylight Time",
    "2024-03-14 08:00 ET",
    "2024-03-14 20:00 GMT+8",
    "2024-03-14 13:00 Europe/Paris",
    "2024-03-14T13:00:00+01:00[Europe/Paris]",
    "2024-03-14 13:00:00 +0100 CET",
    "Thu, 14 Mar 2024 06:00:00 CST",
    "Thu Mar 14 2024 13:00:00 GMT+0100 (Central European Standard Time)",
    "Mar 14, 2024 · 12:00 PM UTC",
    "12:00 PM · Mar 14, 2024",
    "14-Mar-24 12:00 p.m.",
    "14/03/24 12:00",
    "2024年3月14日 12:00",
    "2024年03月14日 12时00分",
    "2024. 3. 14. 오후 12:00",
    '"2024-03-14T12:00:00.000Z"',
    '="2024-03-14 12:00"',
    "2024031412",
    20240314120000,
    "1710417600.0",
    1710417600,
    1710417600_000,
    1710417600_000_000,
    1710417600_000_000_000,
    datetime(2024, 3, 14, 12),
    NOON.tz_convert("Asia/Tokyo"),
]


@pytest.mark.parametrize("value", SPELLINGS)
def test_each_spelling_of_a_time(value):
    times = parse_times(pd.Series([value]))

    assert times.dtype == "datetime64[us, UTC]"
    assert times.tolist() == [NOON]


def test_spellings_and_blanks_may_be_mixed():
    assert parse(*SPELLINGS, None, "", "NA") == [NOON] * len(SPELLINGS) + [pd.NaT] * 3


def test_only_naive_times_are_in_the_timezone():
    arrow = pd.Series([datetime(2024, 3, 14, 13)], dtype=pd.ArrowDtype(pa.timestamp("ns")))

    assert parse("2024-03-14 13:00", "2024-03-14 12:00Z", 1710417600, timezone="Europe/Paris") == [NOON] * 3
    assert parse_times(arrow, timezone="Europe/Paris").tolist() == [NOON]


def test_the_column_settles_day_and_month():
    assert parse("01/02/2024", "13/02/2024")[0] == pd.Timestamp("2024-02-01", tz="UTC")
    assert parse("1/2/2024 12:30 AM", "2/13/2024")[0] == pd.Timestamp("2024-01-02 00:30", tz="UTC")
    assert parse("02/02/2024") == [pd.Timestamp("2024-02-02", tz="UTC")]


def test_an_ambiguous_zone_is_settled_by_the_timezone():
    with pytest.raises(InputError, match=r"several time zones are called IST.*--timezone"):
        parse("2024-03-14 17:30 IST")
    with pytest.raises(InputError, match="no known time zone"):
        parse("2024-03-14 17:30 XYT")
    assert parse("2024-03-14 17:30 IST", timezone="Asia/Kolkata") == [NOON]
    assert parse("2024-03-14 20:00 CST", timezone="Asia/Shanghai") == [NOON]


def test_a_short_year_may_come_first():
    with pytest.raises(InputError, match="--date-order year-first"):
        parse("24/03/14 12:00", "24/03/15 12:00")
    assert parse("24/03/14 12:00", date_order="year-first") == [NOON]


def test_a_spreadsheets_day_number_is_named():
    with pytest.raises(InputError, match="spreadsheet's day number"):
        parse(45365.5)


def test_the_option_settles_day_and_month():
    assert parse("01/02/2024", date_order="day-first")[0].month == 2
    assert parse("01/02/2024", date_order="month-first")[0].month == 1
    with pytest.raises(InputError, match="day first, but --date-order is month-first"):
        parse("01/02/2024", "13/02/2024", date_order="month-first")


def test_unsettled_day_and_month_are_refused():
    with pytest.raises(InputError, match=r"Row 2 .*'01/02/2024' is ambiguous.*--date-order"):
        parse("2024-02-01", "01/02/2024")
    with pytest.raises(InputError, match=r"Row 2 .*month first"):
        parse("13/02/2024", "02/13/2024")


@pytest.mark.parametrize(
    "value", ["now", "2024-02-30", "2024-03-14 25:00", "12:30", 7, "202413141200", "1.71E+12", {}]
)
def test_other_values_are_refused_by_row(value):
    with pytest.raises(InputError, match=r"Row 2 .* is not a time"):
        parse("2024-03-14", value)


@pytest.mark.parametrize("value", ["2024-03-31 02:30", "2024-10-27 02:30"])
def test_times_at_a_clock_change_need_an_offset(value):
    with pytest.raises(InputError, match="clocks change in Europe/Paris"):
        parse(value, timezone="Europe/Paris")


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "Europe", "../x"])
def test_unknown_timezone(name):
    with pytest.raises(InputError, match="Unknown timezone"):
        parse(timezone=name)


@seeded
@given(st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1)), st.integers(-720, 840))
def test_written_times_read_back(moment, offset_minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=offset_minutes)))
    micros = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
    whole_seconds = [format_datetime(moment), f"{moment:%a %b %d %H:%M:%S %z %Y}", micros // 10**6]

    assert parse(moment.isoformat(), micros, micros * 1000 + 999) == [moment] * 3
    assert parse(*whole_seconds) == [moment.replace(microsecond=0)] * 3


@seeded
@given(st.text() | st.from_regex(r"\d{1,4}[-/]\d\d?[-/]\d{1,4}( \d\d:\d\d)?", fullmatch=True))
def test_any_text_is_a_time_or_a_printable_error(text):
    try:
        parse(text, timezone="Asia/Tokyo")
    except InputError as error:
        assert str(error).isprintable()
