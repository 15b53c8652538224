"""Times as whole nanoseconds, which never round."""

from typing import Any

NANOSECONDS = 10**9


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec


def stamp_text(stamp: int) -> str:
    return f"{stamp // NANOSECONDS}.{stamp % NANOSECONDS:09d}"
