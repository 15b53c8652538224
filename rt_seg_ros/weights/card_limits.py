"""What a card from a file may say. docs/weights.md states these limits."""

import math
import reprlib
from collections.abc import Iterator

from rt_seg_ros.core import limits
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.weights.card import Card


def check_card(card: Card) -> None:
    ids, names = [each.id for each in card.classes], [each.name for each in card.classes]
    _require(len(ids) >= 2, "its classes are", names, "two or more")
    for each in card.classes:
        _require(0 <= each.id < UNLABELLED, "a class id is", each.id, f"0 to {UNLABELLED - 1}")
        _require(ids.count(each.id) == 1, "a repeated class id is", each.id, "one per class")
        _require(bool(each.name), "a class name is", each.name, "any other")
        _require(all(0 <= part <= 255 for part in each.color), "a color is", each.color, "0 to 255")

    sides_fit = all(0 < side <= limits.MAX_FRAME_SIDE for side in card.scored_size)
    _require(sides_fit, "scored_size is", str(card.scored_size), f"1 to {limits.MAX_FRAME_SIDE}")
    mean, std = card.preprocessing.mean, card.preprocessing.std
    _require(len(mean) == 3 and all(map(math.isfinite, mean)), "mean is", mean, "three numbers")
    is_positive = all(0 < part < math.inf for part in std)
    _require(len(std) == 3 and is_positive, "std is", std, "three numbers above 0")
    _require(card.resized != "labels", "resized is", card.resized, "logits, probabilities")
    _require(0 <= (card.unsure_share or 0) <= 1, "unsure_share is", card.unsure_share, "0 to 1")
    for low, high in card.int8_ranges.values():
        _require(low <= high, "an int8 range is", (low, high), "the low end first")

    list(_leaves(card.provenance, "provenance"))
    for key, option in card.variant.items():
        values, name = list(_leaves(option, "variant")), f"{key} in variant is"
        is_width = key.endswith(("width", "channels"))
        most = limits.MAX_VARIANT_CHANNELS if is_width else limits.MAX_VARIANT_COUNT
        is_short = len(values) <= limits.MAX_VARIANT_VALUES
        _require(is_short, name, option, f"up to {limits.MAX_VARIANT_VALUES} numbers")
        numbers = [each for each in values if isinstance(each, int | float)]
        _require(all(0 <= each <= most for each in numbers), name, option, f"0 to {most}")


def _require(holds: bool, subject: str, value: object, valid: str) -> None:
    if not holds:
        raise SettingError(f"{subject} {reprlib.repr(value)}; valid values: {valid}")


def _leaves(value: object, name: str, depth: int = 0) -> Iterator[object]:
    if depth > limits.MAX_NESTING:
        raise SettingError(f"{name} is nested more than {limits.MAX_NESTING} deep; flatten it")
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each, name, depth + 1)
    else:
        yield value
