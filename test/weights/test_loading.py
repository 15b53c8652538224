import pytest
import torch
from safetensors.torch import save_file

from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.loading import choose_weights, load_weights
from rt_seg_ros.weights.native import save_weights
from support import BUNDLED


def test_float_file_keeps_card_and_tensors(weights, tmp_path):
    save_weights(weights, tmp_path / "w.safetensors")
    loaded = load_weights(tmp_path / "w.safetensors")
    assert loaded.card == weights.card
    assert not loaded.network.training
    torch.testing.assert_close(
        loaded.network.state_dict(), weights.network.state_dict(), atol=0, rtol=0
    )


def test_int8_file_is_within_half_a_step_per_channel(weights, tmp_path):
    torch.manual_seed(0)
    kernel = weights.network.head.block.conv.weight.data.normal_()
    kernel *= torch.logspace(-3, 3, len(kernel)).view(-1, 1, 1, 1)
    save_weights(weights, tmp_path / "w.safetensors", int8=True)
    error = load_weights(tmp_path / "w.safetensors").network.head.block.conv.weight - kernel
    assert (error.abs().amax((1, 2, 3)) <= kernel.abs().amax((1, 2, 3)) / 253).all()


def test_bundled_weights_are_small_and_announce_themselves_once(caplog):
    assert choose_weights(None, None).card.classes == CAMVID
    assert BUNDLED.stat().st_size < 10 * 2**20
    (line,) = caplog.messages
    assert "starter weights with eleven classes" in line
    assert "For better ones" in line


@pytest.mark.parametrize(
    ("model", "path", "message"),
    [
        ("stdc2", None, "stdc2 has no bundled weights; set `weights` to cityscapes"),
        ("stdc2", BUNDLED, "hold stdc1, not stdc2; set model to stdc1"),
        ("stdc1", "nowhere.pth", "nowhere.pth is not a file"),
        ("icnet", "citiscapes", r"catalogue name \(one of cityscapes, cityscapes_80k"),
        ("gff", "cityscapes", "gff has none to download"),
    ],
)
def test_impossible_choices_name_a_remedy(model, path, message):
    with pytest.raises(WeightsError, match=message):
        choose_weights(model, path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "cut off, damaged or no checkpoint"),
        (lambda path: path.write_text("<!DOCTYPE html><p>Sign in"), "is a web page"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:99_999]), "cut off or damaged"),
        (lambda path: torch.save([1, 2], path), "holds no network"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "holds no network"),
        (
            lambda path: save_file({}, path, {"card": "{}", "format_version": "4"}),
            "format version 4.*upgrade",
        ),
    ],
)
def test_unusable_files_are_named_in_one_line(write, message, tmp_path):
    write(tmp_path / "mine.pth")
    with pytest.raises(WeightsError, match=rf"mine\.pth.*{message}") as caught:
        load_weights(tmp_path / "mine.pth")
    assert "\n" not in str(caught.value)
