"""The tuned CPU engine."""

import logging
from functools import cached_property
from typing import Any

from torch import fx

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.compiled import CompilingEngine
from rt_seg_ros.engines.openvino.converted import convert
from rt_seg_ros.engines.openvino.graph import build_model
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.models.tracing import trace

log = logging.getLogger(__name__)


class OpenVinoEngine(CompilingEngine):
    @cached_property
    def _traced(self) -> fx.GraphModule:
        return trace(fold_batch_norm(self._weights.network))

    def _model(self, size: Size) -> Any:
        card = self._weights.card
        ranges = card.int8_ranges if self.precision == "int8" else {}
        try:
            return build_model(self._traced, card, ranges, size)
        except Exception as error:  # also whatever the network raises on a stand-in for a tensor
            if self.precision == "int8":
                raise EngineError(f"this network has no int8 form: {one_line(error)}") from error
            log.debug("Using OpenVINO's converter: %s", one_line(error))
        softmax = card.resized == "probabilities"
        network = fold_batch_norm(self._weights.network)
        return convert(network, card.preprocessing, size, softmax=softmax)
