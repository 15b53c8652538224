"""Errors that a user can fix. Each message is one line: the cause, then the remedy."""

from collections.abc import Collection


class RtSegError(Exception):
    """Base of every error that the commands and the node print without a traceback."""


class SettingError(RtSegError, ValueError):
    """A parameter, option or recipe value is not valid."""

    @classmethod
    def unless_one_of(cls, name: str, value: object, valid: Collection[str]) -> None:
        if not isinstance(value, str) or value not in valid:
            raise cls(f"{name} is {value!r}; valid values: {', '.join(valid)}")


class InputError(RtSegError, ValueError):
    """A frame, video, folder or data set cannot be read."""


class WeightsError(RtSegError):
    """A weights file is missing, damaged or meant for another network."""


class EngineError(RtSegError):
    """An engine cannot start, or cannot vouch for a result."""


def one_line(cause: object) -> str:
    """Another library's message, fit to be quoted in one of ours."""
    return " ".join(str(cause).split())
