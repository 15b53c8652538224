import av
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2
from mcap.writer import Writer
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bag_support import recording, stamp
from camera_support import samples
from rt_seg_ros.sources.opening import open_footage
from video_support import GROUP, coded_packets, number_shown

FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
TODAY = "int32 width,int32 height,string encoding,uint64 pts,uint8 flags,bool is_bigendian"
DEFINITIONS = {
    "ffmpeg": (FFMPEG, f"std_msgs/Header header,{TODAY},uint8[] data"),
    "old ffmpeg": (FFMPEG, "std_msgs/Header header,uint8[] data,int32 img_width,string encoding"),
    "foxglove": (
        FOXGLOVE,
        "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,string format",
    ),
}


def numbered(encoder, **settings):
    """Each packet's bytes, with the number of its frame."""
    return [(p.pts // 100, bytes(p)) for p in coded_packets(encoder, 3 * GROUP, **settings)]


def record(path, layout, spelling, packets, *, with_definition=True):
    kind, fields = DEFINITIONS[layout]
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(fields.replace(",", "\n"), kind))
    known = {"typestore": store} if with_definition else {"msgdef": " ", "rihs01": "RIHS01_0"}
    with rosbag2.Writer(path, version=8) as writer:
        connection = writer.add_connection("/video", kind, **known)
        for turn, (number, data) in enumerate(packets):
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp(number), 10**9))
            values = {"header": store.types["std_msgs/msg/Header"](time, "front")}
            values |= {"timestamp": time, "frame_id": "front", "data": np.frombuffer(data, "u1")}
            values |= {"encoding": spelling, "format": spelling}
            message = store.types[kind](*(values.get(f.split()[1], 0) for f in fields.split(",")))
            writer.write(connection, stamp(turn), store.serialize_cdr(message, kind))
    return open_footage(path)


def shown(frames):
    frames = list(frames)
    numbers = [number_shown(frame.rgb) for frame in frames]
    assert [(f.stamp, f.frame_id) for f in frames] == [(stamp(n), "front") for n in numbers]
    return numbers


@pytest.mark.parametrize(
    ("layout", "spelling", "encoder"),
    [
        ("ffmpeg", "libx264", "libx264"),
        ("ffmpeg", "hevc;yuv420p;bgr8;bgr8", "libx265"),
        ("ffmpeg", "mpeg4", "mpeg4"),
        ("ffmpeg", "mjpeg", "mjpeg"),
        ("old ffmpeg", "h264_nvenc", "libx264"),
        ("foxglove", "h265", "libx265"),
        ("foxglove", "vp9", "libvpx-vp9"),
        ("foxglove", "av1", "libsvtav1"),
    ],
)
def test_each_type_and_codec_whole_and_after_a_lost_message(tmp_path, layout, spelling, encoder):
    packets = numbered(encoder)
    footage = record(tmp_path / "a", layout, spelling, packets, with_definition="old" in layout)
    assert shown(footage) == list(range(36))
    footage.check_all_was_read()
    for lost in (GROUP, GROUP + 4):
        footage = record(
            tmp_path / f"{lost}", layout, spelling, packets[:lost] + packets[lost + 1 :]
        )
        next_key = lost + 1 if encoder == "mjpeg" else 2 * GROUP
        assert shown(footage) == [*range(lost), *range(next_key, 36)]
        assert footage.skipped == next_key - lost - 1


@pytest.mark.parametrize(("spelling", "encoder"), [("h264", "libx264"), ("H.265", "libx265")])
@pytest.mark.parametrize("joined_at", [0, 2])
def test_reordered_pictures_keep_their_stamps_across_a_pause(
    tmp_path, spelling, encoder, joined_at
):
    with recording(tmp_path / "bag") as bag:
        for number, data in numbered(encoder, b_frames=2)[joined_at:]:
            bag.compressed("/video", stamp(number + 50 * (number > 17)), spelling, data)
    footage = open_footage(tmp_path / "bag")
    frames, numbers = list(footage), range(GROUP if joined_at else 0, 36)
    assert [number_shown(frame.rgb) for frame in frames] == list(numbers)
    assert [frame.stamp for frame in frames] == [stamp(n + 50 * (n > 17)) for n in numbers]
    assert footage.skipped == footage.count - len(frames)


def test_headers_in_messages_of_their_own_and_padding_are_no_damage(tmp_path):
    packets = []
    for number, data in numbered("libx264"):
        headers, key, rest = data.partition(b"\0\0\1\x65")
        packets += [(number, each + bytes(99)) for each in (headers, key + rest) if each]
    footage = record(tmp_path / "bag", "foxglove", "h264", packets)
    assert shown(footage) == list(range(36))
    footage.check_all_was_read()


def test_a_sample_takes_key_frames(tmp_path):
    footage = record(tmp_path / "bag", "ffmpeg", "h264", numbered("libx264", group=18))
    assert shown(footage.sample(2)) == [0, 18]
    assert shown(footage.sample(6)) == list(range(0, 36, 6))


def test_a_mosaic_is_demosaiced(tmp_path):
    rgb = np.full((64, 96, 3), (200, 100, 30), np.uint8)
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.options = 96, 64, "yuv420p", {"qp": "0"}
    planes = np.vstack([samples(rgb, "bayer_grbg8"), np.zeros((32, 96), np.uint8)])
    (packet,) = codec.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + codec.encode(None)
    spelling = "h264;nv12;bayer_grbg8;bayer_grbg8"
    (frame,) = record(tmp_path / "bag", "ffmpeg", spelling, [(0, bytes(packet))])
    np.testing.assert_array_equal(frame.rgb, rgb)


def test_foxgloves_own_protobuf(tmp_path):
    files, field = descriptor_pb2.FileDescriptorSet(), descriptor_pb2.FieldDescriptorProto
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    file = files.file.add(name="video.proto", package="foxglove", dependency=[files.file[0].name])
    add = file.message_type.add(name="CompressedVideo").field.add
    add(name="timestamp", number=1, type=field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    for number, name in enumerate(("frame_id", "data", "format"), 2):
        add(
            name=name, number=number, type=field.TYPE_BYTES if name == "data" else field.TYPE_STRING
        )
    kind = "foxglove.CompressedVideo"
    video = message_factory.GetMessages(files.file)[kind]
    with (tmp_path / "a.mcap").open("wb") as stream:
        writer = Writer(stream)
        writer.start()
        schema = writer.register_schema(kind, "protobuf", files.SerializeToString())
        channel = writer.register_channel("/video", "protobuf", schema)
        for number, data in numbered("libx264"):
            message = video(frame_id="front", data=data, format="h264")
            message.timestamp.seconds, message.timestamp.nanos = divmod(stamp(number), 10**9)
            writer.add_message(channel, stamp(number), message.SerializeToString(), 0)
        writer.finish()
    assert shown(open_footage(tmp_path / "a.mcap")) == list(range(36))
