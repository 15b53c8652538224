"""The tuned CPU engine."""

import logging
from typing import Any

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import has_bf16
from rt_seg_ros.engines.openvino.compiled import CompilingEngine, Node, frame_model, normalise
from rt_seg_ros.engines.openvino.converted import convert
from rt_seg_ros.engines.openvino.dino import DinoGraph
from rt_seg_ros.engines.openvino.graph import Translator
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.models.dino import Dino
from rt_seg_ros.models.tracing import trace

log = logging.getLogger(__name__)


class OpenVinoEngine(CompilingEngine):
    @property
    def _floats(self) -> str:
        """Much of dino's attention has no accurate form in int8."""
        is_dino = isinstance(self._weights.network, Dino)
        return "bf16" if self.precision == "int8" and is_dino and has_bf16() else super()._floats

    def _model(self, size: Size) -> Any:
        softmax = self._weights.card.resized == "probabilities"
        try:
            return frame_model(size, self._translated, softmax=softmax)
        except MemoryError:
            raise
        except Exception as error:  # also whatever the network raises on a stand-in for a tensor
            if self.precision == "int8":
                raise EngineError(f"this network has no int8 form: {one_line(error)}") from error
            log.debug("Using OpenVINO's converter: %s", one_line(error))
        network = fold_batch_norm(self._weights.network)  # a failed trace may spoil the last
        return convert(network, self._weights.card.preprocessing, size, softmax=softmax)

    def _translated(self, frame: Node) -> Node:
        card, network = self._weights.card, fold_batch_norm(self._weights.network)
        int8 = self.precision == "int8"
        if isinstance(network, Dino):
            image = normalise(frame, card.preprocessing)
            features = DinoGraph(network.backbone, card.preprocessing, int8=int8).features(image)
            return Translator(trace(network.head), {}).run(image, features)
        translator = Translator(trace(network), card.int8_ranges if int8 else {})
        return translator.run(translator.image(frame, card.preprocessing))
