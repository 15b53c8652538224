"""A vehicle's sensors, for the painter and the free-space node."""

from itertools import count

import numpy as np
import pytest

from lidar_support import cloud_fields, header, info_fields, record_type
from ros_support import RELIABLE, Header, cloud_message, image_message

# isort: split
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_seconds = count(1000, 10)


def stamped(seconds, frame=""):
    message, stamp = Header(frame_id=frame), header(seconds).stamp
    message.stamp.sec, message.stamp.nanosec = stamp.sec, stamp.nanosec
    return message


def labels_of(cloud):
    return np.frombuffer(cloud.data, record_type(cloud))["label"]


def transforms(seconds, parent, child, translation, quaternion):
    from geometry_msgs.msg import TransformStamped

    link = TransformStamped(header=stamped(seconds, parent), child_frame_id=child)
    t, q = link.transform.translation, link.transform.rotation
    t.x, t.y, t.z, q.x, q.y, q.z, q.w = map(float, (*translation, *quaternion))
    return pytest.importorskip("tf2_msgs.msg").TFMessage(transforms=[link])


class Rig:
    def __init__(self, peer, namespace):
        self.peer, self.namespace, self.now = peer, namespace, 0
        self._publishers, self._health = {}, peer.watch_health()

    def send(self, topic, message, qos=RELIABLE):
        if topic not in self._publishers:
            name = topic if topic.startswith("/") else f"{self.namespace}/{topic}"
            self._publishers[topic] = self.peer.node.create_publisher(type(message), name, qos)
        self._publishers[topic].publish(message)

    def info(self, camera="", **changes):
        fields = vars(info_fields()) | changes
        message = CameraInfo(header=stamped(self.now, "optical"), **fields)
        self.send(f"{camera}camera/camera_info", message)

    def mask(self, pixels, camera="", later=0):
        message = image_message(pixels, stamped(self.now + later, "optical"))
        self.send(f"{camera}segmentation/mask", message)

    def cloud(self, points, **layout):
        cloud = cloud_fields(points, **layout)
        self.send("points", cloud_message(cloud, stamped(self.now, "lidar")))

    def listen(self, topic, kind):
        return self.peer.listen(f"{self.namespace}/segmentation/{topic}", kind=kind)

    def health(self, node):
        prefix = f"{self.namespace[1:]}/{node}"
        found = (each for name, each in self._health.items() if name.startswith(prefix))
        return next(found, {"level": None, "text": ""})

    def until(self, condition, step):
        """Repeat `step` at new times, as discovery takes a moment and messages may overtake."""

        def advance():
            self.now = next(_seconds)
            step()

        self.peer.wait_for(condition, advance)

    def answer(self, inbox, step, accept=lambda message: True):
        """The first accepted message that has the stamp of one of these steps."""
        stamps = []

        def found():
            return next((m for m in inbox if m.header.stamp in stamps and accept(m)), None)

        self.until(found, lambda: (stamps.append(stamped(self.now).stamp), step()))
        return found()


def range_towards(scan, x, y):
    return scan.ranges[round((np.arctan2(y, x) - scan.angle_min) / scan.angle_increment)]


def cells_at(grid, x, y):
    info, corner = grid.info, grid.info.origin.position
    rows, columns = (np.int_(each / info.resolution) for each in (y - corner.y, x - corner.x))
    return np.reshape(grid.data, (info.height, info.width))[rows, columns]
