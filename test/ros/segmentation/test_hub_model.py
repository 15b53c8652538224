import numpy as np

from hub_support import small_model
from ros_support import RELIABLE, Image, frame, node_command, pixels, running
from rt_seg_ros import Segmenter


def test_the_node_serves_a_model_of_transformers(peer, street, tmp_path):
    small_model("Segformer", tmp_path / "model")
    (tmp_path / "model/preprocessor_config.json").write_text('{"size": 64}')
    camera = peer.node.create_publisher(Image, "/hub/camera/image_raw", RELIABLE)
    masks = peer.listen("/hub/segmentation/mask")
    settings = "model:=stdc1", "weights:=hf:model", "engine:=pytorch"
    with running(node_command(*settings, namespace="/hub"), tmp_path):
        (mask,) = peer.ask(camera, frame(street), masks)
    with Segmenter(weights=tmp_path / "model", engine="pytorch") as segmenter:
        np.testing.assert_array_equal(pixels(mask), segmenter(street).mask)
