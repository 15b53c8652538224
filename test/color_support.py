"""A model that names each pixel's strongest channel, so that tests know its masks exactly."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rt_seg_ros.images.files import write_image


def color_model(path, classes="[soil, crop, weed]", size="64x48", *, fixed=False, seen=(0, 1, 2)):
    """Its nth class looks at the channel `seen[n]`."""
    sides = [int(side) for side in size.split("x")[::-1]] if fixed else ["height", "width"]
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"])],
        "colors",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, *sides])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(9 * np.eye(3, dtype=np.float32)[list(seen), :, None, None], "w")],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    about = f"classes: {classes}\nmean: [0, 0, 0]\nstd: [255, 255, 255]\ninput_size: {size}\n"
    path.with_suffix(".yaml").write_text(about)
    return path


def color_frame(seed, block=8, shape=(48, 64)):
    """Blocks of red, green and blue, and each pixel's channel."""
    blocks = np.random.default_rng(seed).integers(3, size=[side // block for side in shape])
    channels = blocks.repeat(block, 0).repeat(block, 1).astype(np.uint8)
    return np.uint8(30 + 200 * np.eye(3)[channels]), channels


def color_data_set(root, classes="[soil, crop, weed]", count=3, relabel=lambda mask: mask, block=8):
    for n in range(count):
        rgb, channels = color_frame(n, block)
        write_image(root / f"images/{n}.png", rgb)
        write_image(root / f"masks/{n}.png", relabel(channels))
    (root / "classes.yaml").write_text(f"classes: {classes}")
    return root
