"""A network of ours, filled from a file of tensors in any supported format."""

from pathlib import Path
from typing import Any

from torch.overrides import TorchFunctionMode

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights import bundled_files, dino_backbone, native
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.card_limits import check_card
from rt_seg_ros.weights.published import duc_hdc, icnet, stdc
from rt_seg_ros.weights.tensors import State, TensorFile, first_fault, read_tensors

_BY_KEY_PREFIX = {
    "backbone.ffm.": stdc.from_mmseg,
    "cp.backbone.": stdc.from_authors,
    "neck.cff_": icnet.from_mmseg,
    "conv1_1_3x3_s2": duc_hdc.from_authors,
}


def read_weights(path: Path) -> Weights:
    file = read_tensors(path)
    if dino_backbone.is_dinov2(file.state):  # the bundled head's backbone, given as a file
        card, state = native.translate(read_tensors(bundled_files.find("dino", None)), path)
    else:
        card, state = native.translate(file) if native.is_native(file) else _published(file)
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


def _published(file: TensorFile) -> tuple[Card, State]:
    """Recognises another code base's checkpoint, and translates it."""
    for prefix, importer in _BY_KEY_PREFIX.items():
        if any(key.startswith(prefix) for key in file.state):
            return importer(file)
    raise WeightsError(
        f"{file.path} holds no network that rt_seg_ros knows; use a checkpoint of `rt-seg train`, "
        "mmsegmentation's STDC or ICNet, the STDC or DUC authors', or an ONNX file"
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
