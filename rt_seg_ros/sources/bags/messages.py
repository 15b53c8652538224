"""The message types that are read from bags, in each encoding that recorders store them in."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"

# For bags without definitions, as Humble records them. Later fields do not matter.
_FOXGLOVE = "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format"
_OTHER_PACKAGES = {
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, "
    "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE,
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE,
}
_PROTOBUF = ("foxglove.CompressedVideo", "foxglove.CompressedImage")
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, *_OTHER_PACKAGES, *_PROTOBUF)


class Topic(NamedTuple):
    name: str
    type: str  # as ROS 2 spells it
    encoding: str
    definition: bytes

    @classmethod
    def of(cls, name: str, kind: str, encoding: str, definition: bytes) -> "Topic":
        kind = kind.replace("/", "/msg/") if kind.count("/") == 1 else kind
        return cls(name, kind, encoding, definition)

    @property
    def is_readable(self) -> bool:
        encodings = ("protobuf",) if self.type in _PROTOBUF else ("cdr", "ros1")
        return self.type in (*CAMERA_TYPES, STRING) and self.encoding in encodings


def deserialise(topic: Topic, data: bytes | memoryview) -> Any:
    """Other packages' types come out with the fields of a CompressedImage."""
    message = _deserialiser(topic)(memoryview(data))
    if topic.type in (IMAGE, COMPRESSED_IMAGE, STRING):
        return message
    stamp: Any = getattr(message, "timestamp", None)
    if topic.type in _PROTOBUF:
        stamp = SimpleNamespace(sec=stamp.seconds, nanosec=stamp.nanos)
    header = getattr(message, "header", None)
    return SimpleNamespace(
        header=header or SimpleNamespace(stamp=stamp, frame_id=message.frame_id),
        format=message.encoding if topic.type == FFMPEG_PACKET else message.format,
        data=message.data,
        is_key=bool(getattr(message, "flags", 0) & 1),
    )


@cache
def _deserialiser(topic: Topic) -> Callable[[memoryview], Any]:
    """Bytes after the last field are ignored, as ROS does: RealSense's SDK appends some."""
    if topic.type in _PROTOBUF:
        return _protobuf_parser(topic)
    is_ros1 = topic.encoding == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if topic.type in _OTHER_PACKAGES:
        store.register(_types(topic))
    kind = store.get_msgdef(topic.type)

    def from_cdr(data: memoryview) -> Any:
        parse = {b"\0\0": kind.deserialize_cdr_be, b"\0\1": kind.deserialize_cdr_le}
        return parse[bytes(data[:2])](data[4:], 0, kind.cls, store)[0]

    def from_ros1(data: memoryview) -> Any:
        return kind.deserialize_ros1(data, 0, kind.cls, store)[0]

    return from_ros1 if is_ros1 else from_cdr


def _types(topic: Topic) -> Any:
    """The bag's own definition, as these types have changed over the years."""
    with suppress(Exception):  # it is missing, or in IDL
        if topic.definition.strip():
            types = get_types_from_msg(topic.definition.decode(), topic.type)
            return {name: types[name] for name in types if not name.startswith(("std", "builtin"))}
    return get_types_from_msg(_OTHER_PACKAGES[topic.type].replace(", ", "\n"), topic.type)


def _protobuf_parser(topic: Topic) -> Callable[[memoryview], Any]:
    from google.protobuf import descriptor_pb2, message_factory

    files = descriptor_pb2.FileDescriptorSet.FromString(topic.definition).file
    kind = message_factory.GetMessages(files)[topic.type]
    return lambda data: kind.FromString(bytes(data))
