"""The DINOv2 under a dino head: a weights file only names it, with its hash.

Only opening one needs torch: `rt-seg models` asks what is on disk without it.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.folders import cache_folder
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights import hub
from rt_seg_ros.weights.card import Backbone, Card, Weights
from rt_seg_ros.weights.hashes import file_hash

if TYPE_CHECKING:
    from rt_seg_ros.weights.tensors import State

DEFAULT_BACKBONE = "facebook/dinov2-small"
DEFAULT_SIZE = Size(728, 406)  # 0.3 megapixels; attention takes time by the square of that
PREFIX = "backbone."  # of its tensors in the network

_FILE = "model.safetensors"
_BY_HAND = "add a copy of its file with `rt-seg models --backbone FILE`"


class _Pin(NamedTuple):
    revision: str
    sha256: str


_PINS = {
    DEFAULT_BACKBONE: _Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "facebook/dinov2-base": _Pin(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
    "facebook/dinov2-large": _Pin(
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
        "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
    ),
}


class Opened(NamedTuple):
    backbone: Backbone
    variant: dict[str, Any]
    state: "State"  # under the network's names


def is_bare_dino(name: str) -> bool:
    """Whether this hub name, folder or file is a DINOv2, which knows no classes."""
    path = Path(name).expanduser()
    if path.is_file():
        from rt_seg_ros.weights.tensors import read_tensors

        return path.suffix in (".safetensors", ".bin") and is_dinov2(read_tensors(path).state)
    if name in _PINS:
        return True
    if hub.is_hub_name(name):
        path = hub.fetch(name, hub.CONFIG, otherwise="give its folder").parent
    return str(hub.read_json(path / hub.CONFIG).get("model_type")).startswith("dinov2")


def is_dinov2(state: "State") -> bool:
    return any(key.removeprefix("dinov2.") == "embeddings.mask_token" for key in state)


def fresh_dino(name: str, classes: Classes) -> Weights:
    """That backbone under a random head."""
    from rt_seg_ros.weights.tensors import first_fault

    path = Path(name).expanduser()
    opened = open_backbone(Backbone(str(path.resolve()) if path.exists() else name))
    network = build_network("dino", len(classes), opened.variant)
    needed = {key: each for key, each in network.state_dict().items() if key.startswith(PREFIX)}
    if fault := first_fault(opened.state, needed):
        raise WeightsError(f"{name} is no DINOv2 that runs here: {fault}; use {DEFAULT_BACKBONE}")
    network.load_state_dict(opened.state, strict=False)
    card = Card("dino", classes, DEFAULT_SIZE, False, opened.variant, backbone=opened.backbone)
    return Weights(network.eval(), card)


def is_on_disk(backbone: Backbone | None = None) -> bool:
    """Whether it opens without a download. The default is the bundled head's."""
    return _on_disk(_pinned(backbone or Backbone(DEFAULT_BACKBONE))) is not None


def backbone_file(backbone: Backbone, copy: Path | None = None) -> tuple[Path, str]:
    """Downloaded if need be, and checked. With its hash."""
    backbone = _pinned(backbone)
    path = copy or _on_disk(backbone) or _download(backbone.name)
    found = file_hash(path)
    if backbone.sha256 not in ("", found):
        raise WeightsError(
            f"{path.resolve()} is damaged, or not the {backbone.name} that the head was fitted to "
            f"(SHA-256 {found[:8]}, not {backbone.sha256[:8]}); delete or replace it"
        )
    return path, found


def keep_copy(path: Path) -> Path:
    """From then on, each head that was fitted to this file finds it by its hash."""
    if not (path.is_file() and is_bare_dino(str(path))):
        raise WeightsError(f"{path} is no file of DINOv2; give its {_FILE} from the hub")
    kept = _kept_copy(file_hash(path))
    write_file(kept, path.read_bytes())
    return kept


def open_backbone(backbone: Backbone, copy: Path | None = None) -> Opened:
    from rt_seg_ros.models.dino import backbone_state
    from rt_seg_ros.weights.tensors import read_tensors

    path, sha256 = backbone_file(backbone, copy)
    try:
        state = backbone_state(read_tensors(path).state)
        variant = _variant(state, hub.read_json(path.with_name(hub.CONFIG)))
    except (KeyError, IndexError, RuntimeError) as error:
        raise WeightsError(
            f"{backbone.name} is no DINOv2 of a form that runs here (at {error}); "
            "use one such as facebook/dinov2-small"
        ) from error
    named = {PREFIX + key: each for key, each in state.items()}
    return Opened(Backbone(backbone.name, sha256), variant, named)


def _variant(state: "State", config: dict[str, Any]) -> dict[str, Any]:
    _, width, grid, _ = state["positions"].shape
    sizes = {
        "width": width,
        "depth": sum(bool(re.fullmatch(r"blocks\.\d+\.qkv\.weight", key)) for key in state),
        "hidden_width": state["blocks.0.fc2.weight"].shape[1],
        "grid": grid,
        "registers": state["extra_tokens"].shape[1] - 1,
    }
    if len(state["blocks.0.fc1.weight"]) != sizes["hidden_width"]:  # the giant form's SwiGLU
        sizes["gated"] = True
    # The one size that no tensor shows. All published forms have the network's default.
    heads = config.get("num_attention_heads") if config.get("hidden_size") == width else None
    return sizes | ({"heads": heads} if heads and heads * 64 != width else {})


def _pinned(backbone: Backbone) -> Backbone:
    pin = _PINS.get(backbone.name)
    return Backbone(backbone.name, backbone.sha256 or (pin.sha256 if pin else ""))


def _on_disk(backbone: Backbone) -> Path | None:
    name, path = backbone.name, Path(backbone.name).expanduser()
    places = [_kept_copy(backbone.sha256), path, path / _FILE, path / "pytorch_model.bin"]
    found = next(filter(Path.is_file, places), None)
    return found or (hub.on_disk(name, _FILE, _revision(name)) if hub.is_hub_name(name) else None)


def _download(name: str) -> Path:
    if not hub.is_hub_name(name):
        raise WeightsError(f"there is no DINOv2 at {name}; put it back there, or {_BY_HAND}")
    if name not in _PINS:
        hub.fetch(name, hub.CONFIG, otherwise=_BY_HAND)
    return hub.fetch(name, _FILE, _revision(name), otherwise=_BY_HAND)


def _revision(name: str) -> str | None:
    return _PINS[name].revision if name in _PINS else None


def _kept_copy(sha256: str) -> Path:
    return cache_folder() / f"dinov2-{sha256[:8]}.safetensors"
