"""/diagnostics: once a second, and at once when a level changes."""

from collections.abc import Callable, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node

from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.session import steady_timer

_CHECKS_PER_SECOND = 5


class StatusPublisher:
    """While `is_idle`, it asks for a report only once a second."""

    def __init__(
        self,
        node: Node,
        report: Callable[[], Sequence[Status]],
        is_idle: Callable[[], bool] = lambda: False,
    ) -> None:
        self._node, self._report, self._is_idle = node, report, is_idle
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._levels: list[Level] = []
        self._checks = 0
        group = MutuallyExclusiveCallbackGroup()
        self._timer = steady_timer(node, 1 / _CHECKS_PER_SECOND, self._check, group)

    def _check(self) -> None:
        statuses, is_idle = self._report(), self._is_idle()
        levels = [status.level for status in statuses]
        self._timer.timer_period_ns = NANOSECONDS // (1 if is_idle else _CHECKS_PER_SECOND)
        self._checks += 1
        if is_idle or levels != self._levels or self._checks % _CHECKS_PER_SECOND == 0:
            array = DiagnosticArray(status=[self._message(status) for status in statuses])
            array.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(array)
        self._levels = levels

    def _message(self, status: Status) -> DiagnosticStatus:
        name = self._node.get_fully_qualified_name().lstrip("/")
        return DiagnosticStatus(
            level=bytes([status.level]),
            name=f"{name}: {status.subject}" if status.subject else name,
            message=status.message,
            hardware_id=status.values.get("device", ""),
            values=[KeyValue(key=key, value=value) for key, value in status.values.items()],
        )
