"""The processes that `torchrun` started for one run. Each trains on a share of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed, nn

from rt_seg_ros.core.errors import SettingError

T = TypeVar("T")
_LONGEST_VALIDATION = timedelta(hours=6)  # the others wait for the leader meanwhile


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this process is the one that reads the checkpoint, validates and writes."""
        return self.rank == 0

    def share_of(self, batch_size: int) -> int:
        if batch_size % self.size or batch_size < 2 * self.size:
            raise SettingError(
                f"batch_size {batch_size} cannot be shared by {self.size} processes; "
                f"use a multiple of {self.size}, at least {2 * self.size}"
            )
        return batch_size // self.size

    def from_leader(self, value: T) -> T:
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def any(self, holds: bool) -> bool:
        """Whether it holds for any of the processes."""
        found = [holds] * self.size
        if self.size > 1:
            distributed.all_gather_object(found, holds)
        return any(found)

    def synchronised(self, module: nn.Module, device: torch.device) -> nn.Module:
        """`module`, with its gradients averaged over the processes."""
        if self.size == 1:
            return module
        if device.type == "cuda":  # torch has no form of it for the CPU
            module = nn.SyncBatchNorm.convert_sync_batchnorm(module)  # type: ignore[no-untyped-call]
        return nn.parallel.DistributedDataParallel(module)


ALONE = Processes()


@contextmanager
def join_processes(device: torch.device) -> Iterator[tuple[Processes, torch.device]]:
    """This process's place among the others, and the device that goes with it."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield ALONE, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_VALIDATION)
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size()), device
    finally:
        distributed.destroy_process_group()
