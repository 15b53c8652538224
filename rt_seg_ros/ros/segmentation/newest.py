"""Between a producer and a slower consumer."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class NewestSlot(Generic[Item]):
    """Holds the newest `capacity` items: a further one pushes the oldest out."""

    def __init__(self, capacity: int = 1) -> None:
        self._changed = threading.Condition()
        self._items: deque[Item] = deque(maxlen=capacity)
        self._closed = False

    def put(self, item: Item) -> bool:
        """Whether it pushed one out."""
        with self._changed:
            was_full = len(self._items) == self._items.maxlen
            self._items.append(item)
            self._changed.notify()
        return was_full

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def take(self) -> Item | None:
        """Wait for an item. None once the slot is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._items)
            return None if self._closed else self._items.popleft()
