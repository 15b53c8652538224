"""From a user's choice of model and weights to a network that is ready to run."""

import logging
from pathlib import Path

from rt_seg_ros.errors import SettingError, WeightsError
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.registry import MODELS, build_network
from rt_seg_ros.weights import native, published
from rt_seg_ros.weights.card import ONNX, Weights
from rt_seg_ros.weights.catalogue import entries_of
from rt_seg_ros.weights.tensors import first_fault, read_tensors

DEFAULT_MODEL = "stdc1"

log = logging.getLogger(__name__)


def load_model(path: str | Path) -> Network:
    """The network in a weights file of any supported kind, in eval mode."""
    return load_weights(Path(path).expanduser()).network


def choose_weights(model: str | None, choice: str | Path | None) -> Weights:
    """`choice` is unset for the bundled file, a catalogue name, or a file that holds `model`."""
    weights = load_weights(weights_file(model, choice))
    found = weights.card.model
    if _means_bundled(choice):
        log.warning(
            "Using starter weights with eleven classes (CamVid, non-commercial). "
            "For better ones, %s",
            _how_to_get_weights(found),
        )
    if model not in (None, found) and found != ONNX:  # any launch file can run an ONNX file
        raise WeightsError(f"weights {choice} hold {found}, not {model}; set model to {found}")
    return weights


def load_weights(path: Path) -> Weights:
    if not path.is_file():
        raise WeightsError(f"weights {path} is not a file; give a weights file's path")
    if path.suffix.lower() == ".onnx":
        from rt_seg_ros.weights.onnx_file import read_onnx  # only these need ONNX Runtime

        return read_onnx(path)
    file = read_tensors(path)
    card, state = (native if "card" in file.meta else published).translate(file)
    network = build_network(card.model, len(card.classes), card.variant)
    if fault := first_fault(state, network.state_dict()):
        raise WeightsError(f"{path} is no complete {card.model}: {fault}; use another checkpoint")
    network.load_state_dict(state, strict=False)
    return Weights(network.eval(), card)


def weights_file(model: str | None, choice: str | Path | None) -> Path:
    """Downloads a catalogue entry that is not yet on disk."""
    model = DEFAULT_MODEL if model is None else model
    SettingError.unless_one_of("model", model, MODELS)
    if _means_bundled(choice):
        if not bundled_file(model).exists():
            raise WeightsError(f"{model} has no bundled weights; {_how_to_get_weights(model)}")
        return bundled_file(model)
    path, entries = Path(str(choice)).expanduser(), entries_of(model)
    if path.is_file():
        return path
    if str(choice) in entries:
        return entries[str(choice)].fetch()
    names = f"one of {', '.join(entries)}" if entries else f"{model} has none to download"
    raise WeightsError(
        f"weights {path} is not a file; give a file's path or a catalogue name ({names}), "
        "or leave it unset for the bundled weights"
    )


def bundled_file(model: str) -> Path:
    return Path(__file__).parent / "bundled" / f"{model}_camvid.safetensors"


def _means_bundled(choice: str | Path | None) -> bool:
    return not choice or str(choice) == "bundled"


def _how_to_get_weights(model: str) -> str:
    download = "cityscapes, which downloads once, or to " if entries_of(model) else ""
    return f"set `weights` to {download}the result of `rt-seg train` (docs/weights.md)"
