"""Streams, events and graphs, with the faults of torch 2.6 that the engine must avoid."""

import random
import sys
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import torch

from cuda_stand_in.operations import Deferring, OnTheCpu, Work, really

_STREAMS_A_PRIORITY = 5  # torch's pool has 32, so lanes do come to share streams


class _PerThread(threading.local):
    device = 0
    stream = None


class Card:
    """`ignored_wait` is the (file, line) of a wait that is to have no effect."""

    def __init__(self, seed, *, ignored_wait=None, executes=True):
        self.random, self.ignored_wait, self.executes = random.Random(seed), ignored_wait, executes
        self.current, self.lock = _PerThread(), threading.RLock()
        self.streams, self._handed_out = {}, {0: count(), -1: count()}
        self.recording = None
        self.while_recording = lambda: None
        self.graphs = []  # the work of each, if `executes` is off
        self.contexts, self.tuning_threads = set(), set()

    def torch_cuda(self):
        return {
            "is_available": lambda: True,
            "device_count": lambda: 2,
            "get_device_name": lambda device=None: "a simulated GPU",
            "get_rng_state": torch.get_rng_state,  # torch.export saves and restores it
            "set_rng_state": lambda state: None,
            "set_device": self.set_device,
            "device": self.device,
            "stream": self.stream,
            "current_stream": lambda device=None: self.current.stream,
            "graph_pool_handle": object,
            "Stream": self.new_stream,
            "Event": partial(Event, self),
            "CUDAGraph": partial(Graph, self),
        }

    def set_device(self, device):
        self.current.device = device.index

    @contextmanager
    def device(self, device):
        before, self.current.device = self.current.device, getattr(device, "index", device)
        try:
            with OnTheCpu(self):
                yield
        finally:
            self.current.device = before

    @contextmanager
    def stream(self, stream):
        self.contexts |= {stream.device.index, self.current.device}  # the one that it returns to
        before, self.current.stream = self.current.stream, stream
        try:
            with Deferring(self):
                yield
        finally:
            self.current.stream = before

    def new_stream(self, device, priority=0):
        key = device.index, priority, next(self._handed_out[priority]) % _STREAMS_A_PRIORITY
        with self.lock:
            return self.streams.setdefault(key, Stream(self, device))

    def heeds_this_wait(self):
        caller = sys._getframe(2)
        return (caller.f_code.co_filename, caller.f_lineno) != self.ignored_wait

    def run_until(self, is_done):
        """Any stream may run ahead of the others, for as long as its events allow."""
        with self.lock, really():
            while not is_done():
                stream = self.random.choice([s for s in self.streams.values() if s.can_advance()])
                for _ in range(self.random.choice([1, 3, 1000])):
                    if stream.can_advance():
                        stream.queue.popleft().run()


@dataclass(eq=False)
class Stream:
    card: Card
    device: torch.device
    queue: deque = field(default_factory=deque)

    @property
    def cuda_stream(self):
        return self

    def add(self, work):
        with self.card.lock:
            if self.is_recording():
                if threading.current_thread() is not self.card.recording.thread:
                    raise RuntimeError("another thread's work ended up in a graph")
                self.card.recording.work.append(work)
            elif self.card.executes:
                self.queue.append(work)

    def is_recording(self):
        return self.card.recording is not None and self.card.recording.stream is self

    def can_advance(self):
        return bool(self.queue) and self.queue[0].is_ready()

    def wait_event(self, event):
        if self.card.heeds_this_wait():
            self.add(Work("wait", lambda: None, is_ready=event.reached.is_set))

    def synchronize(self):
        if self.card.heeds_this_wait():
            self.drain()

    def drain(self):
        if self.is_recording():
            raise RuntimeError("operation not permitted when stream is capturing")
        self.card.run_until(lambda: not self.queue)


class Event:
    def __init__(self, card, blocking=False):
        self._card, self.reached = card, threading.Event()
        self.reached.set()  # waiting for one that was never recorded does nothing

    def record(self, stream):
        self.reached = threading.Event()
        stream.add(Work("event", self.reached.set))

    def synchronize(self):
        self._card.contexts.add(self._card.current.device)
        if self._card.heeds_this_wait():
            self._card.run_until(self.reached.is_set)


class Graph:
    def __init__(self, card):
        self._card, self.work = card, []

    def capture_begin(self, pool, capture_error_mode):
        card = self._card
        if card.recording:
            raise RuntimeError("only one graph may record at a time")
        self.stream, self.thread = card.current.stream, threading.current_thread()
        card.recording = self
        card.while_recording()

    def capture_end(self):
        self._card.recording = None
        if not self._card.executes:
            self._card.graphs.append(self.work)

    def replay(self):
        if self._card.recording:
            raise RuntimeError("Cannot prepare for replay during capturing stage")
        for work in self.work:
            self._card.current.stream.add(work)
