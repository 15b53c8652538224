"""Libraries that only some uses need. A broken one counts as a missing one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rt_seg_ros.core.errors import WeightsError, one_line


@contextmanager
def importing_optional(*, hiding: str | None = None) -> Iterator[None]:
    """Whatever the imports in this block raise becomes an ImportError.

    `hiding` names a module that the library can do without, and trips over in some versions.
    """
    hides = hiding is not None and hiding not in sys.modules
    if hides:
        sys.modules[hiding] = None  # type: ignore[assignment, index]
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # a build for another numpy or driver can raise anything
        raise ImportError(f"it is broken: {type(error).__name__}: {one_line(error)}") from error
    finally:
        if hides:
            del sys.modules[str(hiding)]


@contextmanager
def needing(library: str, users: str, remedy: str) -> Iterator[None]:
    """For the imports without which some weights cannot be opened."""
    try:
        with importing_optional():
            yield
    except ImportError as error:
        raise WeightsError(f"{users} need {library} ({one_line(error)}); {remedy}") from error
