"""A network of ours, filled from a file of tensors in any supported format."""

from pathlib import Path
from typing import Any

from torch.overrides import TorchFunctionMode

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights import bundled_files, dino_backbone, native
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.card_limits import check_card
from rt_seg_ros.weights.published import recognising
from rt_seg_ros.weights.tensors import first_fault, read_tensors


def read_weights(path: Path) -> Weights:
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


class _WithoutRandomStart(TorchFunctionMode):
    """Memory that is never written costs nothing, so a card cannot claim more than its file holds.

    The meta device would do the same, but takes a second to import its operators.
    """

    _FILLS = ("uniform_", "normal_", "kaiming_uniform_")

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in self._FILLS:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})
