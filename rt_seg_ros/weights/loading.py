"""From a user's choice of model and weights to a network that is ready to run.

Each kind of weights imports its libraries as it is opened, so an ONNX file needs no torch.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.core.optional import needing
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.weights import bundled_files, hub
from rt_seg_ros.weights.card import HubCard, OnnxCard, Weights
from rt_seg_ros.weights.catalogue import entries_of

if TYPE_CHECKING:
    from rt_seg_ros.models.blocks import Network

DEFAULT_MODEL = "stdc1"

_WITHOUT_TORCH = (
    "install it (docs/install.md), or set weights to an ONNX file, which `rt-seg export` writes "
    "on a machine with torch"
)


def load_model(path: str | Path) -> "Network":
    """The network in a weights file of any supported kind, in eval mode."""
    return load_weights(Path(path).expanduser()).network


def choose_weights(
    model: str | None, choice: str | Path | None, *, announce: bool = True, threads: int = 0
) -> Weights:
    """`choice` is unset for the bundled file, a name, or a file or folder that holds `model`."""
    weights = load_weights(weights_file(model, choice), threads)
    found = weights.card.model
    if announce and bundled_files.is_bundled(choice):
        bundled_files.announce()
    if model not in (None, found) and found in MODELS:  # any model runs other people's networks
        raise WeightsError(f"weights {choice} hold {found}, not {model}; set model to {found}")
    return weights


def require_trainable(weights: Weights, choice: object) -> None:
    if isinstance(weights.card, OnnxCard):
        raise SettingError(f"{choice} is ONNX, which cannot train; use its checkpoint")
    if isinstance(weights.card, HubCard):
        raise SettingError(
            f"{choice} is a model of transformers, which runs here but cannot train; "
            "give it as the teacher of a network of ours"
        )


def load_weights(path: Path, threads: int = 0) -> Weights:
    """`threads` are those of an ONNX file's session; 0 means one for each core."""
    if path.is_dir():
        with needing("torch", f"weights {path}", _WITHOUT_TORCH):
            from rt_seg_ros.weights.hub_models.folder import read_folder
        return read_folder(path)
    if not path.is_file():
        raise WeightsError(f"weights {path} is not a file; give a weights file's path")
    if path.suffix.lower() == ".onnx":
        with needing("onnxruntime", f"weights {path}", "install it with pip"):
            from rt_seg_ros.weights.onnx.file import read_onnx
        return read_onnx(path, threads)
    with needing("torch", f"weights {path}", _WITHOUT_TORCH):
        from rt_seg_ros.weights.building import read_weights
    return read_weights(path)


def weights_file(model: str | None, choice: str | Path | None) -> Path:
    """Or the folder of a model of transformers. Downloads what is not yet on disk."""
    if model is None:
        model = bundled_files.DINO if str(choice) == bundled_files.DINO else DEFAULT_MODEL
    SettingError.unless_one_of("model", model, MODELS)
    if bundled_files.is_bundled(choice):
        return bundled_files.find(model, choice)
    name = str(choice).removeprefix(hub.PREFIX)
    path, entries = Path(name).expanduser(), entries_of(model)
    if path.is_file() or (path / hub.CONFIG).is_file():
        return path
    if name != str(choice):
        return hub.model_folder(name)
    if name in entries:
        return entries[name].fetch()
    if path.is_dir():
        raise WeightsError(
            f"weights {path} is a folder without the {hub.CONFIG} of a model of transformers; "
            "give the weights file in it"
        )
    names = f"one of {', '.join(entries)}" if entries else f"{model} has none to download"
    on_hub = f"{hub.PREFIX}{name} for that model of the hub, " if hub.is_hub_name(name) else ""
    raise WeightsError(
        f"weights {path} is not a file; give {on_hub}a file's path or a catalogue name ({names}), "
        "or leave it unset for the bundled weights"
    )
