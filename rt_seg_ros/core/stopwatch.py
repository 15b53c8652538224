"""Times the stages of a frame."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}  # milliseconds
        self.restart()

    def restart(self) -> None:
        self._since = time.perf_counter()

    def lap(self, stage: str) -> None:
        self.laps[stage] = 1000 * (time.perf_counter() - self._since)
        self.restart()
