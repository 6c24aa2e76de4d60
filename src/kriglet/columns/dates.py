"""Dates and times as days since 1970, in UTC if they have a time zone."""

import re
from datetime import date, timedelta, timezone, tzinfo
from typing import Any

import numpy as np

from ..arrays import Array

DAY = np.timedelta64(86_400_000_000, "us")
EPOCH = np.datetime64(0, "us")
ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:.*)?)?")


def is_date(value: object) -> bool:
    if isinstance(value, str):
        return ISO_DATE.fullmatch(value) is not None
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


def following(days: Array, count: int) -> Array | None:
    """The next dates of a series that steps by whole calendar months; None for any other."""
    stamps = from_days(days, None)
    for shift in (0 * DAY, DAY):  # the ends of months are a day before their starts
        months = (stamps + shift).astype("M8[M]")
        within = stamps - months
        if (within == within[-1]).all():
            ahead = months[-1] + np.diff(months).min() * np.arange(1, count + 1)
            return to_days(ahead + within[-1], None)
    return None


def _plain(value: Any) -> Any:
    if hasattr(value, "to_timestamp"):
        return value.to_timestamp()
    return str(value) if isinstance(value, str) else value


def _zone(name: str) -> str | tzinfo:
    return timezone(timedelta(minutes=int(name))) if name.lstrip("-").isdigit() else name
