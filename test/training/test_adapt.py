"""Teachers and `rt-seg adapt`, on scenes of three flat colours and tiny models made here."""

import json

import numpy as np
import pytest
import torch
import transformers
import yaml
from torch.optim.swa_utils import update_bn

from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CAMVID, OBSTACLE, ROAD_SCENE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import write_image
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.training.checkpoints import read_state, write_state
from rt_seg_ros.training.recipe import find_recipe
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights
from support import ROAD, SKY, run_verb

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
    for name in ("adapt", "teacher"):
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
    assert segmenter.card.provenance["teacher"]["weights"] == "segformer"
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
    assert min((mask[label == each] == each).mean() for each in COLORS) > 0.7
    made_from = json.dumps(segmenter.card.provenance)
    assert "footage, model-labelled" in made_from
    assert "Old data" not in made_from
    assert "bundled" not in made_from
    head = load_weights(tmp_path / "out/teacher/teacher.safetensors").card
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
        (["--weights=dino"], "cannot teach itself"),
        (["--out=footage/out"], "lies inside the input footage"),
        (["--teacher=nothing.safetensors"], "nothing.safetensors is not a file"),
        (["--teacher=footage"], "footage"),
        (["--teacher=old.safetensors"], "the teacher is sure of nothing in footage"),
        (["--teacher=pets"], "the teacher knows none of road, sidewalk"),
    ],
)
def test_mistakes_are_named(options, cause, tmp_path, capsys, caplog):
    if "--teacher=pets" in options:
        save_segformer(tmp_path / "pets", ["cat", "dog"])
    assert adapt(*options) == 1
    assert cause in capsys.readouterr().err + caplog.text


@pytest.fixture
def dino(tmp_path):
    """The options to start from a tiny dino that knows road and sky, by way of its recipe."""
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=1)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "backbone")
    for number in range(1, 10, 2):
        frame, label = scene(number)
        write_image(tmp_path / f"plain/images/{number}.png", frame)
        write_image(tmp_path / f"plain/masks/{number}.png", np.where(label == SKY, label, ROAD))
    (tmp_path / "plain/classes.yaml").write_text("classes: cityscapes")
    recipe = "based_on: teacher\nbackbone: backbone\nclasses: with_obstacle\nmine_every: 30"
    (tmp_path / "head.yaml").write_text(recipe)
    assert run_verb("train", "head.yaml", "--data=plain", "--out=head") == 0
    return "head/teacher.safetensors"


def export_cones(folder, form):
    images, annotations = [], []
    for n in range(1, 10, 2):
        write_image(folder / f"{n}.png", scene(n)[0])
        images.append({"id": n, "file_name": f"{n}.png", "width": 96, "height": 64})
        left, right = 6 * n, 6 * n + 28
        outline = [] if form == "boxes" else [[left, 36, right, 36, right, 60, left, 60]]
        cone = {"id": n, "image_id": n, "category_id": 1, "bbox": [left, 36, 28, 24]}
        annotations.append(cone | {"segmentation": outline})
    categories = [{"id": 0, "name": "background"}] * (form == "background")
    categories += [{"id": 1, "name": "cone"}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "result.json").write_text(json.dumps(document))


@pytest.mark.parametrize("form", ["outlines", "boxes", "background"])
def test_outlines_or_boxes_of_one_class_add_it_to_dino(dino, form, tmp_path, capsys, caplog):
    export_cones(tmp_path / "cones", form)
    assert adapt(f"--weights={dino}", "--labelled=cones") == 0

    segmenter, (frame, label) = Segmenter(weights="out/weights.safetensors"), scene(4)
    ids = {each.name: each.id for each in segmenter.classes}
    assert ids == {each.name: each.id for each in ROAD_SCENE} | {"cone": CONE}
    mask = segmenter(frame).mask
    assert min((mask[label == each] == each).mean() for each in COLORS) > 0.7
    assert (tmp_path / "out/weights.safetensors").stat().st_size < 10**6
    assert "drivable:=road,cone" in capsys.readouterr().out
    assert "worse" not in caplog.text


def test_training_on_one_class_points_to_adapt(tmp_path, capsys):
    export_cones(tmp_path / "cones", "outlines")
    (tmp_path / "tune.yaml").write_text("weights: old.safetensors")
    assert run_verb("train", "tune.yaml", "--data=cones", "--out=out") == 1
    assert "use `rt-seg adapt --labelled`" in capsys.readouterr().err


def test_a_stray_box_among_masks_brings_in_no_teacher(tmp_path, caplog):
    export_cones(tmp_path / "cones", "background")
    document = json.loads((file := tmp_path / "cones/result.json").read_text())
    document["annotations"].append(
        {"id": 99, "image_id": 1, "category_id": 1, "bbox": [0, 0, 5, 5]}
    )
    file.write_text(json.dumps(document))
    (tmp_path / "tune.yaml").write_text("weights: old.safetensors\nsteps: 1\nbatch_size: 2")
    assert run_verb("train", "tune.yaml", "--data=cones", "--out=out") == 0
    assert "Leaving out the boxes of cones" in caplog.text
    assert "teacher" not in load_weights(tmp_path / "out/weights.safetensors").card.provenance


def test_other_footage_is_refused_and_more_minutes_train_more(tmp_path, capsys):
    def steps_after(*options):
        assert adapt("--teacher=segformer", *options) == 0
        return len(read_state(tmp_path / "out/checkpoint.pt")["losses"])

    save_segformer(tmp_path / "segformer", ["Sky", "Road"])
    assert [steps_after(), steps_after("--minutes=20")] == [40, 80]

    kept = (tmp_path / "out/weights.safetensors").read_bytes()
    write_image(tmp_path / "footage/3.png", scene(3)[0][:, ::-1])
    assert adapt("--teacher=segformer", "--minutes=30") == 1
    assert "was trained on other data" in capsys.readouterr().err
    assert (tmp_path / "out/weights.safetensors").read_bytes() == kept


def test_a_released_run_resumes_though_its_start_has_gained_obstacle(tmp_path, caplog):
    save_segformer(tmp_path / "segformer", ["Sky", "Road"])
    assert adapt("--teacher=segformer") == 0
    state = read_state(path := tmp_path / "out/checkpoint.pt")
    for key in ("data", "seconds", "false_alarms", "steps_on_unknown_data"):
        del state[key]
    state["recipe"]["steps"] = 45
    write_state(state, path)
    card = Card("stdc1", (*CAMVID, OBSTACLE), Size(96, 64), False, TINY)
    save_weights(Weights(build_network("stdc1", 12, TINY), card), tmp_path / "old.safetensors")

    assert adapt("--teacher=segformer") == 0
    assert "does not record its data" in caplog.text
    card = load_weights(tmp_path / "out/weights.safetensors").card
    assert (card.classes, card.provenance["steps_on_unknown_data"]) == (CAMVID, 40)


def test_own_masks_of_one_class_load(tmp_path):
    (tmp_path / "labels/classes.yaml").write_text(
        "classes: [{name: ignore, value: 0}, {name: ignore, value: 10}, {name: cone, value: 19}]"
    )
    frames = open_dataset(tmp_path / "labels", "train").load()
    assert [each.name for each in frames.classes] == ["cone"]
    assert np.array_equal(frames.labels[0] != 255, scene(1)[1] == CONE)
