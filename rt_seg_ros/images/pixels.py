"""A frame as its camera sent it. For the network it is shrunk first, and converted afterwards."""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.jpeg import decode_jpeg

# Channels, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGR2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_YUV_LAYOUTS = {
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}
_BT_601 = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_YUV_TO_RGB = np.column_stack([_BT_601, -_BT_601 @ (16, 128, 128)])
_WORTH_SHRINKING = 3  # times a side; below that, Bayer and YUV are as quickly converted in full


@dataclass(frozen=True)
class Samples:
    """Rows x columns x channels of 8 bits. They may reach beyond `size`, or be shrunk RGB."""

    samples: Any
    layout: str
    size: Size

    @classmethod
    def of(cls, rgb: Rgb) -> "Samples":
        return cls(rgb, "rgb", Size.of(rgb))

    def top(self, rows: int) -> "Samples":
        return replace(self, size=Size(self.size.width, rows))

    def rgb(self, out: Rgb | None = None) -> Rgb:
        """It may share the samples' memory, or be in `out`, a spare buffer of `size`."""
        (width, height), rgb = self.size, self.samples
        if (conversion := (LAYOUTS | _YUV_LAYOUTS)[self.layout][1]) is not None:
            # Mosaics and planes need their other rows. OpenCV ignores an `out` of another size.
            try:
                rgb = cv2.cvtColor(rgb[:height] if rgb.shape[2] > 1 else rgb, conversion, out)
            except cv2.error as error:  # OpenCV 4.5 fails on a single pixel, for one
                cause = f"OpenCV cannot convert it ({error.err}); check the driver"
                raise InputError(cause) from error
        return out if out is not None and rgb is out else np.ascontiguousarray(rgb[:height, :width])

    def shrunk(self, least: Size) -> "Samples":
        """The same frame in RGB at the size `least`, if that saves work."""
        (width, height), layout = self.size, self.layout
        times = min(width / least.width, height / least.height)
        shares_colour = layout.startswith("bayer") or layout in _YUV_LAYOUTS
        if layout == "rgb" or times <= 1 or (shares_colour and times < _WORTH_SHRINKING):
            return self
        if shares_colour:
            rgb = self._from_shared_colour(least)
        else:  # exactly what converting first would give
            rgb = cv2.cvtColor(cv2.resize(self.samples[:height], least), LAYOUTS[layout][1])
        return Samples(rgb, "rgb", self.size)

    def _from_shared_colour(self, size: Size) -> Rgb:
        """Each place in a tile of two or four pixels makes a plane of its own."""
        (width, height), rows = self.size, self.samples.reshape(len(self.samples), -1)

        def planes(rows: Any, per_pair: int) -> list[Any]:
            pairs = rows[:, : width // 2 * per_pair].reshape(len(rows), -1, per_pair)
            return list(cv2.split(cv2.resize(pairs, size)))

        if self.layout.startswith("bayer"):
            tile = planes(rows[:height:2], 2) + planes(rows[1:height:2], 2)
            return _merged(tile, self.layout[-4:], "rgb")
        if self.layout in ("nv12", "nv21"):
            luma = cv2.resize(rows[:height, :width], size)
            tile = [luma, *planes(rows[len(rows) * 2 // 3 :][: (height + 1) // 2], 2)]
            yuv = _merged(tile, "yuv" if self.layout == "nv12" else "yvu", "yuv")
        else:
            yuv = _merged(planes(rows[:height], 4), self.layout, "yuv")
        return cv2.transform(yuv, _YUV_TO_RGB)


@dataclass(frozen=True)
class Jpeg:
    """Decoded only when the size that is needed is known. Damage shows then, as an InputError."""

    data: bytes
    layout: str  # of its three channels, if it is not grey
    size: Size
    fault: str  # what to say if it is damaged
    decodings: dict[int, Any] = field(default_factory=dict)  # so far, by divisor

    def top(self, rows: int) -> "Jpeg":
        return replace(self, size=Size(self.size.width, rows))

    def rgb(self) -> Rgb:
        return self._decoded(1).rgb()

    def shrunk(self, least: Size) -> Samples:
        """No smaller than `least`."""
        times = min(self.size.width // least.width, self.size.height // least.height)
        divisor = next((each for each in (8, 4, 2) if each <= times), 1)
        decoded = self._decoded(divisor)
        return decoded if divisor == 1 else Samples(decoded.rgb(), "rgb", self.size)

    def _decoded(self, divisor: int) -> Samples:
        if divisor not in self.decodings:
            self.decodings[divisor] = decode_jpeg(self.data, divisor)
        if (pixels := self.decodings[divisor]) is None:
            raise InputError(self.fault)
        size = Size(*(round(side / divisor) for side in self.size))
        return Samples(np.atleast_3d(pixels), self.layout if pixels.ndim == 3 else "mono", size)


Pixels = Samples | Jpeg


def _merged(planes: list[Any], names: str, order: str) -> Any:
    """Two planes of one name give their mean."""
    channels = []
    for wanted in order:
        first, *second = (x for x, name in zip(planes, names, strict=True) if name == wanted)
        channels.append(cv2.addWeighted(first, 0.5, second[0], 0.5, 0) if second else first)
    return cv2.merge(channels)
