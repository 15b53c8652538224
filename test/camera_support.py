"""RGB pictures in each encoding, written from the encodings' definitions and not with OpenCV."""

from types import SimpleNamespace

import numpy as np

SAMPLED = [
    f"{layout}{bits}"
    for layout in (
        "rgb",
        "bgr",
        "rgba",
        "bgra",
        "mono",
        *tuple(f"bayer_{tile}" for tile in ("rggb", "bggr", "gbrg", "grbg")),
    )
    for bits in (8, 16)
]
ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC3": "bgr16"}
YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
ENCODINGS = [*SAMPLED, *ALIASES, *YUV, "nv12", "nv21"]


def samples(rgb, encoding, depth=16):
    layout = ALIASES.get(encoding, encoding)
    wide = layout.endswith("16")
    values = rgb.astype(np.uint16) << depth - 8 if wide else rgb
    planes = dict(zip("rgb", np.moveaxis(values, 2, 0), strict=True))
    planes["a"] = np.full_like(planes["r"], np.iinfo(values.dtype).max)
    layout = layout.rstrip("816")
    if layout.startswith("bayer"):
        mosaic = np.empty_like(planes["r"])
        for index, colour in enumerate(layout[-4:]):
            tile = np.s_[index // 2 :: 2, index % 2 :: 2]
            mosaic[tile] = planes[colour][tile]
        return mosaic
    return np.dstack([planes[colour] for colour in ("g" if layout == "mono" else layout)])


def yuv_rows(rgb, encoding):
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    even = np.pad(rgb, ((0, 0), (0, rgb.shape[1] % 2), (0, 0)), "edge")
    y, u, v = np.moveaxis((even / 255 @ np.transpose(bt601) + (16, 128, 128)).round(), 2, 0)
    if encoding in YUV:
        parts = {"y": iter([y[:, ::2], y[:, 1::2]]), "u": iter([u[:, ::2]]), "v": iter([v[:, ::2]])}
        return np.dstack([next(parts[name]) for name in YUV[encoding]]).astype(np.uint8)
    chroma = np.dstack([plane[::2, ::2] for plane in ((u, v) if encoding == "nv12" else (v, u))])
    return np.vstack([y, chroma.reshape(len(chroma), -1)]).astype(np.uint8)


def image_fields(rgb, encoding, *, padding=0, big_endian=False, depth=16):
    is_yuv = encoding in (*YUV, "nv12", "nv21")
    values = yuv_rows(rgb, encoding) if is_yuv else samples(rgb, encoding, depth)
    stored = values.astype(values.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(stored.tobytes(), np.uint8).reshape(len(values), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return SimpleNamespace(
        encoding=encoding,
        height=rgb.shape[0],
        width=rgb.shape[1],
        step=rows.shape[1],
        is_bigendian=int(big_endian),
        data=rows.tobytes(),
    )
