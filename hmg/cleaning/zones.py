"""Time zones, as people and programs write them after a time."""

import re
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from hmg.errors import InputError, quoted

OFFSET = r"(?:utc|gmt)? ?[+-](?:[01]\d|2[0-3]|\d)(?::?[0-5]\d)?"
# Hours east of UTC. The time zone database has dropped many of these, so it cannot supply them.
_ABBREVIATIONS = {
    -11: "sst",
    -10: "hst",
    -9: "akst hdt",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt cot pet ect",
    -4: "edt ast clt vet bot pyt amt",
    -3.5: "nst",
    -3: "brt art adt uyt clst pyst",
    -2.5: "ndt",
    -2: "brst",
    0: "z ut utc gmt wet",
    1: "cet mez met west wat bst ist",
    2: "cest mesz mest eet sast cat ist",
    3: "eest msk eat trt idt ast",
    3.5: "irst",
    4: "gst azt amt",
    4.5: "aft",
    5: "pkt uzt",
    5.5: "ist",
    5.75: "npt",
    6: "bst",
    6.5: "mmt",
    7: "ict wib",
    8: "cst hkt sgt sst myt pht pst awst wita",
    9: "jst kst wit",
    9.5: "acst",
    10: "aest chst",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_USUAL = {"pst": -8}  # Unless --timezone has another of its meanings.
# Standard time, under the names that Windows and browsers use. Summer time is an hour ahead.
_REGIONS = {
    -10: "hawaiian,hawaii-aleutian",
    -9: "alaskan,alaska",
    -8: "pacific",
    -7: "mountain,us mountain",
    -6: "central,central america,canada central",
    -5: "eastern,us eastern,sa pacific,colombia,peru",
    -4: "atlantic,sa western,pacific sa,venezuela",
    -3: "e. south america,sa eastern,brasilia,argentina",
    0: "coordinated universal,greenwich mean,greenwich,gmt,british,western european",
    1: "central european,central europe,w. europe,romance,west africa,w. central africa",
    2: "eastern european,e. europe,gtb,fle,south africa,egypt,israel,jerusalem",
    3: "moscow,russian,russia tz 2,turkey,arab,arabic,east africa,e. africa",
    3.5: "iran",
    4: "gulf",
    5: "pakistan,west asia",
    5.5: "india,sri lanka",
    5.75: "nepal",
    6: "bangladesh",
    7: "se asia,indochina,western indonesia",
    8: "china,taipei,hong kong,singapore,malay peninsula,malaysia,philippine,w. australia,australian western",
    9: "tokyo,japan,korea,korean",
    9.5: "aus central,cen. australia,australian central",
    10: "aus eastern,e. australia,australian eastern",
    12: "new zealand",
}
_REGION_HOURS = {name: hours for hours, names in _REGIONS.items() for name in names.split(",")}
_WALL_CLOCKS = {
    ("et", "eastern time"): "America/New_York",
    ("ct", "central time"): "America/Chicago",
    ("mt", "mountain time"): "America/Denver",
    ("pt", "pacific time"): "America/Los_Angeles",
}


def get_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError, TypeError:
        raise InputError(f"Unknown timezone {quoted(name)}. Use a name like UTC or Europe/Paris.") from None


def meanings(name: str, home: ZoneInfo | None = None) -> list[int | ZoneInfo]:
    """The zones, or minutes east of UTC, that a lower-case `name` can mean. `home` may settle on one."""
    if found := re.fullmatch(r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?", name):
        return [int(f"{found[1]}1") * (60 * int(found[2]) + int(found[3] or 0))]
    if place := next((zone for names, zone in _WALL_CLOCKS.items() if name in names), None):
        return [ZoneInfo(place)]
    if "/" in name:
        return [ZoneInfo(_places()[name])] if name in _places() else []
    if found := re.fullmatch(r"(.+?)(?: standard|( daylight| summer))? time", name):
        is_known = found[1] in _REGION_HOURS
        return [round(60 * (_REGION_HOURS[found[1]] + bool(found[2])))] if is_known else []
    hours = [each for each, names in _ABBREVIATIONS.items() if name in names.split()]
    at_home = {datetime(2024, month, 1, tzinfo=home).utcoffset() for month in (1, 7)}
    settled = [each for each in hours if timedelta(hours=each) in at_home]
    return [round(60 * each) for each in settled or ([_USUAL[name]] if name in _USUAL else hours)]


@cache
def _places() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
