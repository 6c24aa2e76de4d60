"""Dates and times as days since 1970, in UTC if they have a time zone."""

import re
from datetime import date, timedelta, timezone, tzinfo
from typing import Any

import numpy as np

from kriglet.arrays import Array

DAY = np.timedelta64(86_400_000_000, "us")
EPOCH = np.datetime64(0, "us")
# Only ISO 8601 is read. Other spellings still count as dates, to be refused rather than be labels.
DATE = re.compile(r"\d{4}-\d\d|(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([T ]\d\d?:.*)?")


def is_date(value: object) -> bool:
    if isinstance(value, str):
        return DATE.fullmatch(value) is not None
    return isinstance(value, date | np.datetime64) or hasattr(value, "to_timestamp")


def zone_of(value: Any) -> str | None:
    """The time zone of one date, in a form to store: its name, or its offset in minutes."""
    import pandas as pd

    stamp = pd.to_datetime(_plain(value), format="ISO8601", errors="coerce")
    if stamp is pd.NaT or stamp.tzinfo is None:
        return None
    name = getattr(stamp.tzinfo, "key", None) or getattr(stamp.tzinfo, "zone", None)
    return name or str(stamp.utcoffset() // timedelta(minutes=1))


def to_days(values: Array, zone: str | None) -> Array:
    """NaN for what is not a date. A date with no time zone is taken to be in `zone`."""
    if values.dtype.kind != "M" or zone:
        import pandas as pd

        plain = [_plain(value) for value in values] if values.dtype.kind != "M" else values
        stamps = pd.to_datetime(plain, format="ISO8601", errors="coerce", utc=True).tz_convert(None)
        first = values[stamps.notna()][:1]
        if zone and len(first) and zone_of(first[0]) is None:
            local = stamps.tz_localize(_zone(zone), np.ones(len(stamps), bool), "shift_forward")
            stamps = local.tz_convert(None)
        values = stamps.to_numpy()
    return (values.astype("M8[us]") - EPOCH) / DAY


def from_days(days: Array, zone: str | None) -> Any:
    stamps = EPOCH + np.round(days * 86_400_000).astype("m8[ms]")
    if zone is None:
        return stamps
    import pandas as pd

    return pd.DatetimeIndex(stamps, tz="UTC").tz_convert(_zone(zone))


def following(days: Array, zone: str | None, count: int) -> Array:
    """The next dates of a sorted series: by calendar months, working days, or its usual step."""
    steps, step = np.arange(1, count + 1), np.median(np.diff(days))
    if step < 0.9:  # hours run on through a change of the clocks, where days follow the clock
        return days[-1] + step * steps
    stamps = from_days(days, zone)
    stamps = stamps.tz_localize(None).to_numpy() if zone else stamps
    for shift in (0 * DAY, DAY):  # the ends of months are a day before their starts
        months = (stamps + shift).astype("M8[M]")
        if ((within := stamps - months) == within[-1]).all():
            return to_days(months[-1] + np.diff(months).min() * steps + within[-1], zone)
    whole = stamps.astype("M8[D]")
    if round(step) == 1 and days[-1] - days[0] > 7 and np.is_busday(whole).all():
        return to_days(np.busday_offset(whole[-1], steps) + (stamps[-1] - whole[-1]), zone)
    return to_days(stamps[-1] + np.median(np.diff(stamps)) * steps, zone)


def _plain(value: Any) -> Any:
    if hasattr(value, "to_timestamp"):
        return value.to_timestamp()
    return str(value) if isinstance(value, str) else value


def _zone(name: str) -> str | tzinfo:
    return timezone(timedelta(minutes=int(name))) if name.lstrip("-").isdigit() else name
