"""What a mask cannot say of itself: which classes it holds, and whether to trust it.

It goes out latched, on a topic below the mask's own, which so follows any remapping.
"""

from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from rt_seg_ros.ros.levels import Level

SUFFIX = "/status"

_CLASS = "class "


class MaskStatus(NamedTuple):
    names: dict[int, str]  # by class id
    doubts: dict[str, str]  # by kind

    @classmethod
    def of(cls, message: DiagnosticStatus) -> "MaskStatus":
        status = cls({}, {})
        for pair in message.values:
            if (number := pair.key.removeprefix(_CLASS)).isdecimal():
                status.names[int(number)] = pair.value
            else:
                status.doubts[pair.key] = pair.value
        return status

    def message(self) -> DiagnosticStatus:
        values = self.doubts | {f"{_CLASS}{number}": name for number, name in self.names.items()}
        return DiagnosticStatus(
            level=bytes([Level.WARN if self.doubts else Level.OK]),
            message=" | ".join(self.doubts.values()) or "OK",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
