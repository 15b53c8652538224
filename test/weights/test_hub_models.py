"""Models of transformers, held against that library's own processors."""

import json
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from hub_support import STREET, small_model, transformers
from rt_seg_ros import RtSegError, Segmenter
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.weights.hashes import weights_hash
from rt_seg_ros.weights.hub_models.class_names import match_classes
from rt_seg_ros.weights.hub_models.image_settings import read_image_settings
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights, require_trainable
from rt_seg_ros.weights.native import save_weights

IDS = np.array([10, 0, 13, 19, 11])  # of STREET
COLOURS = {"image_mean": [0.3, 0.5, 0.6], "image_std": [0.2, 0.3, 0.25]}


def processor_of(kind, folder, **settings):
    """The form that needs no torchvision."""
    name = f"{kind}ImageProcessor"
    made = getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)
    if kind == "OneFormer":
        (folder / "classes.json").write_text('{"0": {"isthing": 0, "name": "sky"}}')
        settings |= {"repo_path": str(folder), "class_info_file": "classes.json", "num_text": 2}
    processor = made(**settings)
    processor.save_pretrained(folder)
    return processor


@torch.no_grad()
def their_classes(kind, model, processor, rgb, folder):
    if kind == "OneFormer":
        tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
        both = transformers.OneFormerProcessor(processor, tokenizer)
        inputs = both(rgb, task_inputs=["semantic"], return_tensors="pt")
    else:
        inputs = processor(rgb, return_tensors="pt")
    found = processor.post_process_semantic_segmentation(model(**inputs), [rgb.shape[:2]])
    return found[0].numpy()


WIDE = {"size": {"height": 64, "width": 160}}
SHORT_SIDE = {"size": {"shortest_edge": 64, "longest_edge": 256}}


@pytest.mark.parametrize(
    ("kind", "settings", "size"),
    [
        ("Segformer", WIDE | COLOURS, (160, 64)),
        ("Segformer", WIDE | {"do_normalize": False}, (160, 64)),
        ("Beit", {"size": {"height": 64, "width": 64}}, (64, 64)),
        ("MobileViT", {"size": {"shortest_edge": 64}, "do_center_crop": False}, (160, 64)),
        ("Mask2Former", SHORT_SIDE | COLOURS, (160, 64)),
        ("OneFormer", SHORT_SIDE | COLOURS, (160, 64)),
        ("Eomt", {"size": {"shortest_edge": 64, "longest_edge": None}} | COLOURS, (150, 64)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_mask_is_that_of_transformers(kind, settings, size, street, tmp_path):
    rgb = cv2.resize(street, size)
    processor = processor_of(
        kind, tmp_path, **settings, **{"do_split_image": True} if kind == "Eomt" else {}
    )
    prompt = {"task_inputs": ["semantic"]} if kind == "OneFormer" else {}
    image = processor(rgb, return_tensors="pt", **prompt).pixel_values[:1]
    model = small_model(kind, tmp_path, image=image)
    theirs = IDS[their_classes(kind, model, processor, rgb, tmp_path)]
    assert np.bincount(theirs.ravel()).max() / theirs.size < 0.8
    weights = choose_weights("stdc1", tmp_path)
    assert InputSizes(weights.card, None)(Size(*size)) == size
    agreement = (reference_mask(weights, rgb, Size(*size)) == theirs).mean()
    assert agreement > 0.99


@pytest.fixture
def segformer(tmp_path):
    folder = tmp_path / "model"
    small_model("Segformer", folder)
    (folder / "preprocessor_config.json").write_text('{"size": 64}')
    return folder


def test_several_classes_score_as_the_best_of_them(tmp_path):
    model = small_model("Segformer", tmp_path, ["Curb", "Road", "Sidewalk", "Manhole", "Bird"])
    weights, image = choose_weights(None, f"hf:{tmp_path}"), torch.randn(1, 3, 32, 64)
    assert [(each.id, each.name) for each in weights.card.classes] == [
        (0, "road"),
        (1, "sidewalk"),
        (19, "bird"),
    ]
    curb, road, sidewalk, manhole, bird = model(image).logits[0]
    expected = torch.stack([road.maximum(manhole), curb.maximum(sidewalk), bird])
    torch.testing.assert_close(weights.network(image)[0], expected)


@pytest.mark.parametrize(
    "ids",
    [
        {"road": 0, "traffic light": 6, "Traffic-Sign": 7, "obstacle": 254, "unlabeled": 19},
        {"Road": 0, "Lane Marking - General": 0, "Crosswalk - Plain": 0, "Curb Cut": 1},
        {"Road": 0, "Bicyclist": 12, "On Rails": 16, "Traffic Sign (Front)": 7, "Pothole": 19},
        {"construction--flat--road": 0, "object--vehicle--car": 13, "marking--general": 0},
        {"road, route": 0, "sidewalk, pavement": 1, "van": 13, "minibike": 17, "bed ": 19},
        {"road": 0, "pavement-merged": 1, "sky-other-merged": 10, "building-other-merged": 2},
        {"flat-road": 0, "flat-sidewalk": 1, "vehicle-car": 13, "object-trafficsign": 7},
        {"background": 19, "road": 0, "lane marking": 20},
        {"soil": 0, "plant": 1, "field": 2},
        {"screen, a": 0, "screen, b": 1, "": 2},
    ],
    ids=lambda ids: next(iter(ids)),
)
def test_names_map_to_our_ids(ids):
    channels = match_classes(list(ids))
    found = {channel: each.id for each, group in channels.items() for channel in group}
    assert found == dict(enumerate(ids.values()))
    assert len({each.name for each in channels}) == len(channels)


@pytest.mark.parametrize(
    ("settings", "frame", "expected"),
    [
        ({"size": 512}, (1280, 720), (896, 512)),
        ({"size": {"height": 1024, "width": 1024}}, (480, 240), (2048, 1024)),
        ({"size": {"height": 512, "width": 512}}, (720, 1280), (512, 896)),
        ({"size": {"shortest_edge": 1024, "longest_edge": 2048}}, (1242, 375), (2048, 608)),
        ({"size": 800, "max_size": 1333}, (2000, 500), (1344, 320)),
        ({"size": 1024}, (8000, 100), (4096, 64)),
    ],
)
def test_a_frame_keeps_its_shape_at_the_trained_size(settings, frame, expected, segformer):
    (segformer / "preprocessor_config.json").write_text(json.dumps(settings))
    assert InputSizes(choose_weights(None, segformer).card, None)(Size(*frame)) == expected


@pytest.mark.parametrize(
    ("name", "classes", "stated", "side"),
    [
        ("mask2former-swin-tiny-cityscapes-semantic", 19, 384, 1024),
        ("mask2former-mine", 5, 384, 384),
        ("mask2former-mine", 19, 256, 256),
        ("segformer-b0-finetuned-cityscapes-1024-1024", 19, 512, 1024),
        ("segformer-b0-finetuned-cityscapes-640-1280", 19, 512, 640),
    ],
)
def test_published_files_that_state_another_size_get_their_own(
    name, classes, stated, side, tmp_path
):
    size = {"size": {"height": stated, "width": stated}}
    write_file(tmp_path / name / "preprocessor_config.json", json.dumps(size))
    assert read_image_settings(tmp_path / name, name.split("-")[0], classes).shorter_side == side


def test_a_segmenter_runs_it(segformer, street):
    with Segmenter(weights=segformer, device="cpu") as segmenter:
        mask, size = segmenter(street).mask, segmenter.input_size_for(Size.of(street))
    assert (mask == reference_mask(choose_weights(None, segformer), street, size)).mean() > 0.98


def test_a_config_cannot_name_an_attention_kernel_of_the_hub(segformer):
    configured(attn_implementation="me/kernel", _attn_implementation_internal="me/kernel")(
        segformer
    )
    assert choose_weights(None, segformer).network.model.config._attn_implementation in (
        "sdpa",
        "eager",
    )


def test_running_changes_nothing_that_an_engine_may_be_copying(segformer):
    network = choose_weights(None, segformer).network
    before = [len(each._forward_hooks) for each in network.modules()]
    network(torch.zeros(1, 3, 64, 64))
    assert [len(each._forward_hooks) for each in network.modules()] == before


def test_it_is_neither_trained_nor_saved(segformer, tmp_path):
    weights = choose_weights(None, segformer)
    with pytest.raises(RtSegError, match="cannot train; give it as the teacher"):
        require_trainable(weights, segformer)
    with pytest.raises(RtSegError, match="only networks of ours"):
        save_weights(weights.without_training_heads(), tmp_path / "a.safetensors")


def configured(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return change


def without(prefix):
    def change(folder):
        state = load_file(folder / "model.safetensors")
        kept = {key: each.clone() for key, each in state.items() if not key.startswith(prefix)}
        save_file(kept, folder / "model.safetensors", {"format": "pt"})

    return change


def written(name, text):
    return lambda folder: (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (configured(model_type="mine", auto_map={"AutoConfig": "own.Mine"}), "code of its own"),
        (configured(quantization_config={"quant_method": "fp8"}), "is quantised"),
        (configured(model_type="resnet"), "cannot run for semantic segmentation"),
        (configured(model_type="dinov2"), "knows no classes yet"),
        (configured(id2label={"0": "road", "1": "rest"}), "cannot load"),
        (without("decode_head.classifier"), "no trained decode_head.classifier"),
        (written("config.json", "{"), "config.json is cut off"),
        (written("model.safetensors", "<html>"), "cannot load"),
        (written("preprocessor_config.json", '{"size": "big"}'), "settings in .* are not valid"),
        (written("preprocessor_config.json", '{"image_std": 0}'), "std is"),
        (lambda folder: (folder / "config.json").unlink(), "a folder without the config.json"),
    ],
)
def test_what_cannot_be_run_rightly_is_refused_in_one_line(damage, message, segformer):
    (segformer / "own.py").write_text("raise SystemExit('the code of the model ran')")
    damage(segformer)
    with pytest.raises(RtSegError, match=message) as raised:
        choose_weights(None, segformer)
    assert "\n" not in str(raised.value)


class Hub(SimpleHTTPRequestHandler):
    """Serves one folder as every model."""

    def translate_path(self, path):
        return super().translate_path(path.rpartition("/")[2])

    def end_headers(self):
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(self.path.rpartition("/")[2].encode()).hexdigest())
        super().end_headers()

    def log_message(self, *_): ...


def test_a_name_is_downloaded_once_without_its_code(segformer, tmp_path, monkeypatch):
    (segformer / "own.py").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=segformer)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        here = f"http://127.0.0.1:{server.server_port}"
        download = partial(huggingface_hub.hf_hub_download, endpoint=here, token=False)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        first = choose_weights(None, "hf:me/streets")
        server.shutdown()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert weights_hash(choose_weights(None, "hf:me/streets")) == weights_hash(first)
    assert first.card.provenance == {"model": "hf:me/streets"}
    assert (first.card.scored_size, len(first.card.classes)) == ((64, 64), len(STREET))
    assert not list((tmp_path / "hub").rglob("*.py"))
    with pytest.raises(RtSegError, match="give hf:me/streets for that model"):
        choose_weights(None, "me/streets")
