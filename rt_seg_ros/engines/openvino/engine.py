"""The tuned CPU engine."""

from functools import cached_property
from typing import Any

from torch import fx

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.compiled import CompilingEngine
from rt_seg_ros.engines.openvino.graph import build_model
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.models.tracing import trace


class OpenVinoEngine(CompilingEngine):
    @cached_property
    def _traced(self) -> fx.GraphModule:
        return trace(fold_batch_norm(self._weights.network))

    def _model(self, size: Size) -> Any:
        card = self._weights.card
        ranges = card.int8_ranges if self.precision == "int8" else {}
        return build_model(self._traced, card, ranges, size)
