"""From a user's choice of model and weights to a network that is ready to run."""

from pathlib import Path
from typing import Any

from torch.overrides import TorchFunctionMode

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.registry import MODELS, build_network
from rt_seg_ros.weights import bundled_files, dino_backbone, native
from rt_seg_ros.weights.card import OnnxWeights, Weights
from rt_seg_ros.weights.card_limits import check_card
from rt_seg_ros.weights.catalogue import entries_of
from rt_seg_ros.weights.published import recognising
from rt_seg_ros.weights.tensors import first_fault, read_tensors

DEFAULT_MODEL = "stdc1"


def load_model(path: str | Path) -> Network:
    """The network in a weights file of any supported kind, in eval mode."""
    return load_weights(Path(path).expanduser()).network


def choose_weights(
    model: str | None, choice: str | Path | None, *, announce: bool = True
) -> Weights:
    """`choice` is unset for the bundled file, a catalogue name, or a file that holds `model`."""
    weights = load_weights(weights_file(model, choice))
    found = weights.card.model
    if announce and bundled_files.is_bundled(choice):
        bundled_files.announce()
    if model not in (None, found) and not isinstance(weights, OnnxWeights):  # any model runs ONNX
        raise WeightsError(f"weights {choice} hold {found}, not {model}; set model to {found}")
    return weights


def load_weights(path: Path) -> Weights:
    if not path.is_file():
        raise WeightsError(f"weights {path} is not a file; give a weights file's path")
    if path.suffix.lower() == ".onnx":
        try:
            with importing_optional():
                from rt_seg_ros.weights.onnx.file import read_onnx
        except ImportError as error:
            raise WeightsError(
                f"{path} needs onnxruntime ({error}); install it with pip"
            ) from error

        return read_onnx(path)
    file = read_tensors(path)
    if dino_backbone.is_dinov2(file.state):  # the bundled head's backbone, given as a file
        card, state = native.translate(read_tensors(bundled_files.find("dino", None)), path)
    else:
        card, state = (native if native.is_native(file) else recognising).translate(file)
    try:
        check_card(card)
        with _WithoutRandomStart():
            network = build_network(card.model, len(card.classes), card.variant)
    except SettingError as error:
        raise WeightsError(f"{path} describes no network that can run: {error}") from error
    if fault := first_fault(state, network.state_dict()):
        raise WeightsError(f"{path} is no complete {card.model}: {fault}; use another checkpoint")
    network.load_state_dict(state, strict=False)
    return Weights(network.eval(), card)


def weights_file(model: str | None, choice: str | Path | None) -> Path:
    """Downloads a catalogue entry that is not yet on disk."""
    model = DEFAULT_MODEL if model is None else model
    SettingError.unless_one_of("model", model, MODELS)
    if bundled_files.is_bundled(choice):
        return bundled_files.find(model, choice)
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


class _WithoutRandomStart(TorchFunctionMode):
    """Memory that is never written costs nothing, so a card cannot claim more than its file holds.

    The meta device would do the same, but takes a second to import its operators.
    """

    _FILLS = ("uniform_", "normal_", "kaiming_uniform_")

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in self._FILLS:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})
