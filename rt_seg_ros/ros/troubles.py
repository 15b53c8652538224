"""What has gone wrong lately, for the log and for /diagnostics."""

import logging
import re
import time
from collections.abc import Mapping

from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.session import Throttled

SILENCE_ALLOWED = 1.0  # seconds without input

_REMEMBERED, _LOG_PERIOD = 3.0, 5.0  # seconds


class Troubles:
    """Each cause is logged at its own pace, whatever its figures, so that none hides another."""

    def __init__(self, log: logging.Logger) -> None:
        self._warn = Throttled(log, _LOG_PERIOD)
        self._latest: dict[str, tuple[Level, str, float]] = {}

    def note(self, kind: str, level: Level, message: str) -> None:
        self._latest[kind] = level, message, time.monotonic()
        self._warn(message, about=re.sub(r"\d", "", message))

    def pass_on(self, kind: str, topic: str, doubts: Mapping[str, str]) -> None:
        """The segmentation node's, for as long as it has them."""
        if doubts:
            message = f"The masks on {topic} are in doubt: {' | '.join(doubts.values())}"
            self.note(kind, Level.WARN, message)
        else:
            self.end(kind)

    def end(self, kind: str) -> None:
        self._latest.pop(kind, None)

    def has(self, kind: str) -> bool:
        return kind in self._latest and time.monotonic() < self._latest[kind][2] + _REMEMBERED

    def status(self, subject: str, values: Mapping[str, object]) -> Status:
        recent = sorted(
            (self._latest[kind] for kind in self._latest if self.has(kind)), reverse=True
        )
        level = recent[0][0] if recent else Level.OK
        message = ". ".join(message for _, message, _ in recent) or "OK"
        return Status(subject, level, message, {key: str(value) for key, value in values.items()})
