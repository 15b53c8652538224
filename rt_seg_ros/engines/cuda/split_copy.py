"""Copies a large frame into pinned memory on several cores, and past their caches.

One core copies more slowly than a large GPU computes. And what several cores leave in their
caches takes the GPU three times as long to fetch, which would undo the gain.
"""

import threading
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.extending import intrinsic

from rt_seg_ros.core.arrays import Rgb

_LINE = 64  # bytes in a cache line
_MOST_THREADS = 8
_one_at_a_time = threading.Lock()  # numba's own thread pool aborts on a second caller


def split_copy(target: Rgb, source: Rgb) -> None:
    """`target` is contiguous."""
    if source.shape != target.shape or not source.flags.c_contiguous or target.ctypes.data % _LINE:
        np.copyto(target, source)
        return
    lines, rest = divmod(target.nbytes, _LINE)
    threads = min(_MOST_THREADS, torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)
    with _one_at_a_time:
        numba.set_num_threads(threads)
        _copy_lines(target.ctypes.data, source.ctypes.data, lines, threads)
    if rest:
        target.ravel()[-rest:] = source.ravel()[-rest:]


@intrinsic
def _stream_line(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        line = ir.VectorType(ir.IntType(64), _LINE // 8).as_pointer()
        to, origin = (builder.inttoptr(each, line) for each in addresses)
        store = builder.store(builder.load(origin, align=1), to, align=_LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return numba.void(numba.int64, numba.int64), generate


@intrinsic
def _finish_stores(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, nothing: Any) -> None:
        builder.fence("seq_cst")

    return numba.void(), generate


@numba.njit("void(int64, int64, int64, int64)", cache=True, nogil=True, parallel=True)
def _copy_lines(target: int, source: int, lines: int, parts: int) -> None:
    for part in numba.prange(parts):
        number = np.int64(part)
        for line in range(lines * number // parts, lines * (number + 1) // parts):
            _stream_line(target + line * _LINE, source + line * _LINE)  # type: ignore[call-arg]
        _finish_stores()  # type: ignore[call-arg]
