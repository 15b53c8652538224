"""What a node says of itself on /diagnostics (REP 107)."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

STUCK, UNSURE = "stuck", "unsure"  # the kinds of doubt that make a mask worthless


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    subject: str  # such as a topic; empty for the node as a whole
    level: Level
    message: str
    values: Mapping[str, str] = {}
