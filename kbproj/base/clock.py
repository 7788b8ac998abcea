"""Event times (milliseconds) as the wall-clock text that documents show."""

import time
from datetime import datetime, tzinfo
from functools import lru_cache

Zone = tzinfo | None
"""None is the machine's own time zone."""


def now() -> int:
    """The time, as events give it."""
    return time.time_ns() // 10**6


def minute(moment: int, zone: Zone) -> str:
    """An event's time as people read it: `YYYY-MM-DD HH:MM`."""
    return _minute(moment // 60_000, zone)


def day(moment: int, zone: Zone) -> str:
    """An event's date as people read it: `YYYY-MM-DD`."""
    return minute(moment, zone)[:10]


@lru_cache(8192)
def _minute(minutes: int, zone: Zone) -> str:
    try:
        return datetime.fromtimestamp(minutes * 60, zone).isoformat(" ")[:16]
    except (OverflowError, OSError, ValueError):
        return "1970-01-01 00:00"


def parse(text: str, zone: Zone) -> int | None:
    """The time of a date or minute that a file shows."""
    try:
        return int(datetime.fromisoformat(text).replace(tzinfo=zone).timestamp() * 1000)
    except (OverflowError, OSError, ValueError):
        return None


def local_zone_name() -> str:
    """The IANA name of this machine's time zone, or "" if it has none."""
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or ""
    except (LookupError, ValueError, OSError):
        return ""


def zone_named(name: str) -> Zone:
    """The zone with an IANA name, or else the machine's own."""
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        return None
