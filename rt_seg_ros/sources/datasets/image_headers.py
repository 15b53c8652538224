"""An image's size without decoding it, as a set of boxes may have ten thousand."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import decode_rgb
from rt_seg_ros.sources.datasets.contents import EmbeddedImage

_LAST_BYTES = (b"\xff\xd9", b"IEND\xaeB`\x82")  # of a whole JPEG and PNG


def upright_size(file: Path | EmbeddedImage) -> Size:
    """A file that is cut off, has EXIF or is in any way unusual is decoded after all."""
    from PIL import Image

    data = file.read_bytes()
    if data.endswith(_LAST_BYTES) and b"Exif\0\0" not in data and b"eXIf" not in data:
        with suppress(Exception):  # whatever is wrong with it, the decoder will name it
            size = Size(*Image.open(BytesIO(data)).size)
            if max(size) <= MAX_FRAME_SIDE:
                return size
    return Size.of(decode_rgb(data, file))
