"""Teachers and `rt-seg adapt`, on scenes of three flat colours and tiny models made here."""

import json

import numpy as np
import pytest
import torch
import transformers
import yaml
from torch.optim.swa_utils import update_bn

from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, SegmentClass
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import write_image
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.recipe import find_recipe
from rt_seg_ros.training.teaching.cache import Cache
from rt_seg_ros.training.teaching.kinds import Teacher, load_teacher
from rt_seg_ros.training.teaching.lessons import with_finer_labels, with_undrawn_filled
from rt_seg_ros.training.validation import Validation
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights
from support import ROAD, SKY, assert_road_and_sky, run_verb
from training_support import CPU, frame_set

CAR, TRUCK, CONE = 13, 14, 19
TINY = {"width": 8, "decoder_width": 16}
COLORS = {ROAD: (70, 70, 70), SKY: (150, 190, 250), CONE: (250, 110, 10)}


def scene(number):
    label = np.full((64, 96), ROAD, np.uint8)
    label[: 20 + number] = SKY
    label[36:60, 6 * number : 6 * number + 28] = CONE
    frame = np.random.default_rng(number).integers(0, 5, (64, 96, 3), np.uint8)
    for class_id, color in COLORS.items():
        frame[label == class_id] += np.array(color, np.uint8)
    return frame, label


@pytest.fixture(autouse=True)
def short_recipes(tmp_path, monkeypatch):
    """Ours, with few steps on small crops, so that no result depends on the clock."""
    monkeypatch.chdir(tmp_path)
    small = {"steps": 40, "warmup_steps": 2, "crop_width": 64, "crop_height": 64, "batch_size": 4}
    small |= {"other_camera_share": 0, "learning_rate": 0.01, "label_stride": 2}
    for name in ("adapt", "teacher", "roads"):
        (tmp_path / "config").mkdir(exist_ok=True)
        ours = yaml.safe_load(find_recipe(name).read_text())
        (tmp_path / f"config/train_{name}.yaml").write_text(yaml.safe_dump(ours | small))
    monkeypatch.setattr("rt_seg_ros.training.recipe.config_folder", lambda: tmp_path / "config")
    for number in range(10):
        frame, label = scene(number)
        write_image(tmp_path / f"footage/{number}.png", frame)
        if number % 2:
            write_image(tmp_path / f"labels/images/{number}.png", frame)
            write_image(tmp_path / f"labels/masks/{number}.png", label)
    names = {ROAD: "road", SKY: "sky", CONE: "cone"}
    classes = [{"name": name, "value": n, "id": n} for n, name in names.items()]
    (tmp_path / "labels/classes.yaml").write_text(yaml.safe_dump({"classes": classes}))
    card = Card("stdc1", CAMVID, Size(96, 64), False, TINY, provenance={"data": "Old data"})
    torch.manual_seed(0)
    save_weights(Weights(build_network("stdc1", 11, TINY), card), tmp_path / "old.safetensors")


def adapt(*options):
    return run_verb("adapt", "footage", "--out=out", "--weights=old.safetensors", *options)


def save_segformer(folder, names):
    """Fitted to call the scenes' sky by the first name, and the rest by the second."""
    sizes = {"hidden_sizes": [8], "depths": [1], "sr_ratios": [4], "num_attention_heads": [1]}
    sizes |= {"patch_sizes": [3], "strides": [4], "mlp_ratios": [1], "num_encoder_blocks": 1}
    config = transformers.SegformerConfig(id2label=dict(enumerate(names)), **sizes)
    model = transformers.SegformerForSemanticSegmentation(config)
    frame, label = scene(5)
    pixels = torch.from_numpy(frame).permute(2, 0, 1)[None] / 127.5 - 1
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):
        optimiser.zero_grad()
        model(pixels, labels=torch.from_numpy(label != SKY)[None].long()).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    settings = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))


def test_a_hub_model_teaches_from_footage_alone_and_the_run_resumes(tmp_path, capsys, caplog):
    save_segformer(tmp_path / "segformer", ["Sky", "Road", "traffic light"])
    assert adapt("--teacher=segformer") == 0

    segmenter, (frame, label) = Segmenter(weights="out/weights.safetensors"), scene(9)
    assert segmenter.classes == CAMVID
    assert (segmenter(frame).mask == np.where(label == SKY, SKY, ROAD)).mean() > 0.9
    assert segmenter.card.int8_ranges
    assert segmenter.card.provenance["teacher"] == {"model": "segformer"}
    assert segmenter.card.provenance["start"]["data"] == "Old data"
    said = capsys.readouterr().out
    assert "agreement with the teacher" in said
    assert "before" in said
    assert "worse" not in caplog.text

    first = load_weights(tmp_path / "out/weights.safetensors").network.state_dict()
    assert adapt("--teacher=segformer", "--minutes=3") == 0
    assert "Resuming from step 40" in caplog.text
    again = load_weights(tmp_path / "out/weights.safetensors").network.state_dict()
    torch.testing.assert_close(again, first)


def test_a_fresh_network_learns_a_new_class_from_labels_and_dino_alone(tmp_path):
    recipe = tmp_path / "config/train_adapt.yaml"  # from nothing, it needs more steps
    recipe.write_text(yaml.safe_dump(yaml.safe_load(recipe.read_text()) | {"steps": 150}))
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=1)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "dino")
    assert adapt("--fresh", "--labelled=labels", "--teacher=dino") == 0

    segmenter, (frame, label) = Segmenter(weights="out/weights.safetensors"), scene(4)
    mask = segmenter(frame).mask
    assert all((mask[label == each] == each).mean() > 0.7 for each in COLORS)
    made_from = json.dumps(segmenter.card.provenance)
    assert "footage, model-labelled" in made_from
    assert "Old data" not in made_from
    assert "bundled" not in made_from
    head = load_teacher("out/teacher/teacher.safetensors", CPU, Cache(tmp_path / "out/cache"))
    assert [each.name for each in head.classes] == ["road", "sky", "cone"]


def test_the_time_limits_the_steps_and_our_weights_can_teach(tmp_path):
    confident = load_weights(tmp_path / "old.safetensors")
    update_bn([torch.randn(2, 3, 64, 64)], confident.network)
    confident.network.head.classifier.weight.data *= 100
    save_weights(confident, tmp_path / "big.safetensors")
    assert adapt("--teacher=big.safetensors", "--minutes=0.001") == 0
    card = load_weights(tmp_path / "out/weights.safetensors").card
    assert card.provenance["recipe"]["steps"] == 10
    assert card.provenance["teacher"] == {"weights": "big.safetensors", "data": "Old data"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fresh"], "add --labelled"),
        (["--out=footage/out"], "lies in footage"),
        (["--teacher=nothing.safetensors"], "nothing.safetensors is not a file"),
        (["--teacher=footage"], "cannot load teacher footage"),
        (["--teacher=old.safetensors"], "the teacher is sure of nothing in footage"),
        (["--teacher=pets"], "the teacher knows none of road, sidewalk"),
    ],
)
def test_mistakes_are_named(options, cause, tmp_path, capsys, caplog):
    if "--teacher=pets" in options:
        save_segformer(tmp_path / "pets", ["cat", "dog"])
    assert adapt(*options) == 1
    assert cause in capsys.readouterr().err + caplog.text


class Certain(Teacher):
    """Sees the same classes in every frame."""

    classes, provenance, identity = CITYSCAPES, {}, "certain"

    def __init__(self, *ids):
        self._ids = torch.tensor([[ids]])

    def _logits(self, rgb, enlarge):
        return 20 * torch.nn.functional.one_hot(self._ids, 19).permute(0, 3, 1, 2)


def one_row(ids, classes):
    label = np.array([ids], np.uint8)
    return frame_set(LabelledFrames([np.zeros((*label.shape, 3), np.uint8)], [label], classes))


def names_in(frames):
    names = {each.id: each.name for each in frames.classes}
    return [names.get(each) for each in frames.labels[0][0]]


def test_a_teacher_splits_coarse_labels_and_overrules_none(tmp_path):
    coarse = one_row([CAR, CAR, ROAD, 255], CAMVID)
    finer = with_finer_labels(coarse, Certain(TRUCK, CAR, TRUCK, CAR), Cache(tmp_path))
    assert names_in(finer.training) == ["truck", "car", "road", None]
    assert not any(each.covers for each in finer.training.classes)


def test_known_classes_stay_where_only_a_few_were_drawn(tmp_path):
    drawn = one_row(
        [ROAD, CONE, 255, 255], (CITYSCAPES[ROAD], SegmentClass(CONE, "cone", (1, 1, 1)))
    )
    filled = with_undrawn_filled(
        drawn, CAMVID, Certain(SKY, CAR, TRUCK, ROAD), Cache(tmp_path), 0.6
    )
    assert names_in(filled.training) == ["road", "cone", "car", None]
    assert {each.id for each in filled.training.classes} == {CONE, *(each.id for each in CAMVID)}


def test_a_worse_result_is_called_worse(capsys, caplog):
    validation = Validation([one_row([ROAD, SKY], CITYSCAPES)])
    before, after = (
        validation.run(lambda *_, ids=ids: np.array([ids], np.uint8), CITYSCAPES)
        for ids in ([ROAD, SKY], [ROAD, ROAD])
    )
    validation.announce(before, after)
    assert "100.0 before, 25.0 after" in capsys.readouterr().out
    assert "The result is worse" in caplog.text


def test_one_stray_pixel_does_not_make_a_better_result_worse(capsys, caplog):
    truth = [ROAD] * 50 + [SKY] * 50
    validation = Validation([one_row(truth, CITYSCAPES)])
    before, after = (
        validation.run(lambda *_, ids=ids: np.array([ids], np.uint8), CITYSCAPES)
        for ids in ([SKY] * 5 + truth[5:], [TRUCK, *truth[1:]])
    )
    validation.announce(before, after)
    assert "90.5 before, 99.0 after" in capsys.readouterr().out
    assert "worse" not in caplog.text


def test_the_bundled_teacher_sees_road_and_sky(street, tmp_path):
    teacher = load_teacher("bundled", CPU, Cache(tmp_path))
    try:
        logits = teacher.frame_logits(street[::3, ::3].copy(), 1)
    except WeightsError as error:
        pytest.skip(f"needs DINOv2 from the Hugging Face hub: {error}")
    assert_road_and_sky(logits.argmax(0).numpy())
