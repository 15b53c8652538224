"""A network as a graph of operations, without disturbing networks that run on other threads."""

import threading
from typing import Any

from torch import fx, nn

_one_at_a_time = threading.Lock()


def trace(network: nn.Module) -> fx.GraphModule:
    with _one_at_a_time:
        return fx.GraphModule(network, _OwnThreadTracer().trace(network))


class _OwnThreadTracer(fx.Tracer):
    """While it traces, torch sends it every call of any module in the process."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.get_ident()

    def call_module(self, m: nn.Module, forward: Any, args: Any, kwargs: Any) -> Any:
        if threading.get_ident() != self._thread:
            return forward(*args, **kwargs)
        return super().call_module(m, forward, args, kwargs)
