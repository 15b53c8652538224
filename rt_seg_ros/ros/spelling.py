"""Finds misspellings of our names. ROS ignores a setting that nobody asks for."""

import re
from collections.abc import Collection, Iterable

from rt_seg_ros.core.errors import SettingError

_OTHERS_WORDS = ("mode", "camera")  # one letter from ours, and common in any robot's settings
_LONG_NAME = 10  # letters, from which two missing ones still identify it


def refuse_misspelt(kind: str, given: Iterable[str], ours: Collection[str]) -> None:
    """Any name that is not very close to ours may be meant for somebody else."""
    for name in given:
        if name not in ours and name not in _OTHERS_WORDS:
            for known in ours:
                if is_slip(name, known):
                    raise SettingError(f"there is no {kind} {name!r}; did you mean {known!r}?")


def is_slip(typed: str, known: str) -> bool:
    if re.findall(r"\d+", typed) != re.findall(r"\d+", known):  # camera1 is another thing
        return False
    typed, known = (name.lower().replace("-", "_") for name in (typed, known))
    if typed == known or known in _shortened(typed) or typed in _shortened(known):
        return True
    if len(known) >= _LONG_NAME and any(typed in _shortened(each) for each in _shortened(known)):
        return True
    if len(typed) != len(known):
        return False
    first, *more = (at for at in range(len(known)) if typed[at] != known[at])
    is_swap = more == [first + 1] and typed[first : first + 2] == known[first : first + 2][::-1]
    return not more or is_swap


def _shortened(name: str) -> set[str]:
    return {name[:at] + name[at + 1 :] for at in range(len(name))}
