"""A training recipe, as read from YAML. docs/training.md explains each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import filled, setting
from rt_seg_ros.core.folders import config_folder
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.sizes import parse_size
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.models.registry import MODELS

TEACHER = "teacher"  # a name of dino, under which the result is also teacher.safetensors
_STEPS, _SHARE = (1, 10**8), (0, 1)


@dataclass(frozen=True)
class DataEntry:
    """A labelled data set, or unlabelled footage."""

    path: str = "."  # from --data
    share: float = setting(1, between=(1e-6, 1e6))
    enlarge: float = setting(1, between=(1, 16))
    credit: str = field(default="", compare=False)
    all_boxed: bool = False
    teacher_pixels: int = setting(0, between=(0, 10**7))


@dataclass(frozen=True)
class Recipe:
    """A new key's default must give what older checkpoints, which lack it, were trained with."""

    model: str = "stdc1"
    variant: dict[str, Any] = setting({})
    backbone: str = ""
    weights: str = ""
    start_share: float = setting(0, between=(0, 0.9))
    frozen_stages: int = setting(0, between=(0, 5))
    frozen_statistics: bool = False
    mixed_precision: bool = True
    compile: bool = False

    data: list[DataEntry] = setting([DataEntry()])
    leave_out: list[str] = setting([])
    classes: str = setting("data", one_of=("data", "cityscapes", "with_obstacle", "weights"))
    teacher: str = ""
    teacher_confidence: float = setting(0.6, between=_SHARE)
    feature_weight: float = setting(0, between=(0, 100))
    feature_dropout: float = setting(0, between=(0, 0.9))

    seed: int = setting(0, between=(0, 2**32 - 1))
    steps: int = setting(5000, between=_STEPS)
    checkpoint_every: int = setting(100, between=_STEPS)
    validate_every: int = setting(500, between=_STEPS)

    optimiser: str = setting("muon", one_of=("muon", "sgd"))
    schedule: str = setting("linear", one_of=("linear", "poly"))
    learning_rate: float = setting(3e-3, between=(1e-8, 1))
    backbone_rate_factor: float = setting(1, between=(1e-3, 10))
    weight_decay: float = setting(0.1, between=(0, 10))
    warmup_steps: int = setting(50, between=_STEPS)
    decay_share: float = setting(0.6, between=(0.01, 1))

    loss: str = setting("ohem", one_of=("ohem", "cross_entropy"))
    auxiliary_weight: float = setting(1, between=(0, 10))
    shrink_labels: bool = False
    class_balance: float = setting(0.3, between=_SHARE)
    label_stride: int = setting(1, between=(1, 8))

    # Batch norm after a global average needs two samples.
    batch_size: int = setting(8, between=(2, 1024))
    crop_width: int = setting(256, between=(32, 4096))
    crop_height: int = setting(256, between=(32, 4096))
    frame_pixels: int = setting(0, between=(0, 10**8))
    min_scale: float = setting(0.7, between=(0.05, 8))
    max_scale: float = setting(1.6, between=(0.05, 8))
    rare_class_share: float = setting(0.4, between=_SHARE)
    other_camera_share: float = setting(0.6, between=_SHARE)
    night_share: float = setting(0, between=_SHARE)
    settling_share: float = setting(0, between=_SHARE)
    class_bias: dict[str, float] = setting({}, between=(-10, 10))
    favoured_classes: list[str] = setting([])

    # These only act on a network that has the class `obstacle`.
    obstacle_share: float = setting(0.3, between=_SHARE)
    blocked_share: float = setting(0.04, between=_SHARE)
    false_alarm_share: float = setting(0.1, between=_SHARE)
    mine_every: int = setting(1000, between=_STEPS)
    cutouts: str = ""
    cutouts_credit: str = ""

    score_size: str = ""
    score_scales: list[float] = setting([1], between=(0.1, 4))
    score_window: int = setting(0, between=(0, 4096))
    score_mirrored: bool = False

    @property
    def network(self) -> str:
        return "dino" if self.model == TEACHER else self.model

    def is_settling(self, step: int) -> bool:
        """Small crops hide where a pixel lies, so a dark sky may pass for road. Large ones, with
        the statistics that inference will use, put that right in the last steps."""
        return step >= self.steps * (1 - self.settling_share) and self.settling_share > 0


def find_recipe(name: str | Path) -> Path:
    """A file, or one of ours: `fine_tune`, `train_fine_tune.yaml` and its path in a clone alike."""
    if (path := Path(name).expanduser()).is_file():
        return path
    ours = {each.stem.removeprefix("train_"): each for each in config_folder().glob("train_*.yaml")}
    short = path.name.removeprefix("train_").removesuffix(".yaml")
    if short in ours and path.parent in (Path(), Path("config")):
        return ours[short]
    raise SettingError(
        f"recipe {name} is not a file; give one, or a name: {', '.join(sorted(ours))}"
    )


def read_recipe(name: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    path = find_recipe(name)
    values = _with_base(path) | dict(changes or {})
    if values.get("weights"):
        values.setdefault("model", "")  # the one in the file
    recipe = filled(Recipe, values, path)
    if recipe.model or not recipe.weights:
        SettingError.unless_one_of(f"model in {path}", recipe.model, [*MODELS, TEACHER])
    if recipe.score_size:
        parse_size(recipe.score_size, f"score_size in {path}")
    if fault := _contradiction(recipe):
        raise SettingError(f"in {path}, {fault}")
    return recipe


def _with_base(path: Path, above: tuple[Path, ...] = ()) -> dict[str, Any]:
    """`based_on` names a recipe that gives the keys which this one lacks."""
    if path in above:
        raise SettingError(f"{path} is based on itself; correct based_on")
    values = read_mapping(path)
    base = values.pop("based_on", None)
    return (_with_base(find_recipe(str(base)), (*above, path)) if base else {}) | values


def _contradiction(recipe: Recipe) -> str | None:
    frozen = recipe.frozen_stages or recipe.frozen_statistics
    faults = {
        "frozen layers are untrained; add backbone or weights": (
            frozen and not (recipe.backbone or recipe.weights)
        ),
        f"score_window is too small; use 0, or {INPUT_SIDES[0]} and up": (
            0 < recipe.score_window < INPUT_SIDES[0]
        ),
        "min_scale is above max_scale; swap them": recipe.min_scale > recipe.max_scale,
        "both backbone and weights are given to start from; keep one": (
            recipe.backbone and recipe.weights
        ),
        "data is empty; list a path, or drop the key": not recipe.data,
        "classes are those of the weights, but there are none; add weights": (
            recipe.classes == "weights" and not recipe.weights
        ),
        "start_share needs the start's own classes; set classes to weights": (
            recipe.start_share and recipe.classes != "weights"
        ),
        "feature_weight has no features to match; add a teacher": (
            recipe.feature_weight and not recipe.teacher
        ),
        "feature_dropout only serves the head of dino; drop it, or set model to dino": (
            recipe.feature_dropout and recipe.network != "dino"
        ),
        "obstacle_share and blocked_share add up to over 1; lower one": (
            recipe.obstacle_share + recipe.blocked_share > 1
        ),
        "other_camera_share and night_share add up to over 1; lower one": (
            recipe.other_camera_share + recipe.night_share > 1
        ),
    }
    return next((fault for fault, found in faults.items() if found), None)
