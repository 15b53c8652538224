"""`Segmenter`'s stand-in for `segment --crf`, which needs every logit at the frame's size."""

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.engines.devices import choose_device
from rt_seg_ros.engines.reference import reference_logits
from rt_seg_ros.images.crf import refine
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.segmenter import limit_threads
from rt_seg_ros.weights.card import OnnxWeights
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights


class CrfSegmenter:
    def __init__(self, settings: ModelSettings) -> None:
        SettingError.unless_one_of("precision with --crf", settings.precision, ("auto", "fp32"))
        limit_threads(settings.threads)
        self._weights = choose_weights(settings.model, settings.weights)
        card = self._weights.card
        if card.resized == "labels":
            raise SettingError(f"{settings.weights} gives only labels; --crf needs logits")
        name = "onnxruntime" if isinstance(self._weights, OnnxWeights) else "pytorch"
        SettingError.unless_one_of("engine with --crf", settings.engine, ("auto", name))
        if name == "onnxruntime":
            SettingError.unless_one_of("device with --crf", settings.device, ("auto", "cpu"))
        self._weights.network.to(choose_device(settings.device))
        self.card, self.engine = card, f"{name}, fp32, and a CRF"
        self.classes, self._input_size_for = card.classes, InputSizes(card, settings.input_size)

    def __call__(self, frame: Samples) -> Segmentation:
        rgb = frame.rgb()
        logits = reference_logits(self._weights, rgb, self._input_size_for(frame.size))
        winners = refine(logits.cpu(), rgb).max(0).indices
        return Segmentation(self._weights.card.class_ids[winners.numpy()])

    def least_size_for(self, frame_size: Size) -> Size:
        return frame_size

    def close(self) -> None:
        """It has no threads or buffers."""
