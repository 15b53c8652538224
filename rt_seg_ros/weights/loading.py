"""From a user's choice of model and weights to a network that is ready to run."""

import logging
from pathlib import Path

from torch import Tensor

from rt_seg_ros.errors import SettingError, WeightsError
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.registry import MODELS, build_network
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import read_native
from rt_seg_ros.weights.published import read_published

DEFAULT_MODEL = "stdc1"
_BUNDLED = Path(__file__).parent / "bundled"
_BETTER_WEIGHTS = (
    "set `weights` to an STDC Cityscapes checkpoint of mmsegmentation, "
    "or to the result of `rt-seg train` (docs/weights.md)"
)

log = logging.getLogger(__name__)


def load_model(path: str | Path) -> Network:
    """The network in a weights file of any supported kind, in eval mode."""
    return load_weights(Path(path).expanduser()).network


def choose_weights(model: str | None, path: str | Path | None) -> Weights:
    """The bundled weights of `model`, or the file at `path`, which must hold `model` if given."""
    if model is not None:
        SettingError.unless_one_of("model", model, MODELS)
    weights = load_weights(weights_file(model or DEFAULT_MODEL, path))
    if _means_bundled(path):
        log.warning(
            "Using starter weights with eleven classes (CamVid, non-commercial). "
            "For better ones, %s",
            _BETTER_WEIGHTS,
        )
    if model not in (None, weights.card.model):
        found = weights.card.model
        raise WeightsError(f"weights {path} hold {found}, not {model}; set model to {found}")
    return weights


def load_weights(path: Path) -> Weights:
    if not path.is_file():
        raise WeightsError(
            f"weights {path} is not a file; give the path of a .safetensors or .pth file, "
            "or leave it unset for the bundled weights"
        )
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    card, state = read_native(path) if is_safetensors else read_published(path)
    network = build_network(card.model, len(card.classes), card.variant)
    if fault := _first_fault(state, network.state_dict()):
        raise WeightsError(f"{path} is no complete {card.model}: {fault}; use another checkpoint")
    network.load_state_dict(state, strict=False)
    return Weights(network.eval(), card)


def weights_file(model: str, path: str | Path | None) -> Path:
    if not _means_bundled(path):
        return Path(str(path)).expanduser()
    bundled = _BUNDLED / f"{model}_camvid.safetensors"
    if not bundled.exists():
        raise WeightsError(f"{model} has no bundled weights; {_BETTER_WEIGHTS}")
    return bundled


def _means_bundled(path: str | Path | None) -> bool:
    return not path or str(path) == "bundled"


def _first_fault(found: dict[str, Tensor], needed: dict[str, Tensor]) -> str | None:
    for key in sorted(found.keys() | needed.keys()):
        if key.endswith("num_batches_tracked"):  # no result depends on it, and some files lack it
            continue
        if key not in found:
            return f"{key} is missing"
        if key not in needed:
            return f"{key} is not part of it"
        if found[key].shape != needed[key].shape:
            return f"{key} has shape {list(found[key].shape)}, not {list(needed[key].shape)}"
        if not found[key].isfinite().all():
            return f"{key} is not finite"
    return None
