"""The environment variables that shape DDS. They are read once, when ROS starts."""

import logging
import random
import shutil
import socket
from collections.abc import MutableMapping
from pathlib import Path

Environment = MutableMapping[str, str]

_PROFILES = Path(__file__).parent / "profiles"
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USER_TRANSPORT_VARIABLES = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
_PROFILES_IN_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_WAYS_TO_OTHER_MACHINES = (
    *_USER_TRANSPORT_VARIABLES,
    "CYCLONEDDS_URI",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)
_SHARED_MEMORY_NEEDED = 80 << 20  # the profiles' segment, and the ports
# Safe on Linux, and past the 0 to 101 that the ROS documentation has people choose from.
_PRIVATE_DOMAINS = range(215, 232)

LOSS_REMEDY = (
    "On Fast DDS, start the camera with FASTRTPS_DEFAULT_PROFILES_FILE (Kilted on: "
    f"FASTDDS_DEFAULT_PROFILES_FILE) set to {_PROFILES / 'fastdds_large_images.xml'}. On Cyclone "
    "DDS, raise net.core.rmem_max and SocketReceiveBufferSize here (docs/troubleshooting.md)"
)

log = logging.getLogger(__name__)


def allow_large_images(environment: Environment, shared_memory: Path = Path("/dev/shm")) -> None:
    """Fast DDS's default segment of 512 kB loses most images. A user's own settings stay."""
    discovery = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    if (
        any(environment.get(name) for name in _USER_TRANSPORT_VARIABLES)
        or any(Path(name).exists() for name in _PROFILES_IN_WORKING_FOLDER)
        or "fastrtps" not in (environment.get("RMW_IMPLEMENTATION") or "fastrtps")
        or discovery == "OFF"
    ):
        return
    if not shared_memory.is_dir() or shutil.disk_usage(shared_memory).free < _SHARED_MEMORY_NEEDED:
        log.warning(
            "%s is too small for large images, so best-effort subscribers will miss many; "
            "start the container with --ipc=host or --shm-size=1g",
            shared_memory,
        )
        return
    localhost = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        discovery == "LOCALHOST" and not _is_humble(environment)
    )
    profile = _PROFILES / f"fastdds_large_images{'_localhost' if localhost else ''}.xml"
    environment.update(dict.fromkeys(_PROFILE_VARIABLES, str(profile)))


def keep_private(environment: Environment) -> None:
    """Localhost-only discovery, in another domain than the one that the user works in."""
    for name in _WAYS_TO_OTHER_MACHINES:
        environment.pop(name, None)
    domains = [str(n) for n in _PRIVATE_DOMAINS if str(n) != environment.get("ROS_DOMAIN_ID")]
    random.shuffle(domains)
    environment["ROS_DOMAIN_ID"] = next(filter(_is_unused, domains), domains[0])
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment["SKIP_DEFAULT_XML"] = "1"
    if _is_humble(environment):
        environment["ROS_LOCALHOST_ONLY"] = "1"


def _is_unused(domain: str) -> bool:
    """A domain's first process on this machine listens on a port that RTPS fixes."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * int(domain)))
        except OSError:
            return False
    return True


def _is_humble(environment: Environment) -> bool:
    """Humble ignores ROS_AUTOMATIC_DISCOVERY_RANGE."""
    return environment.get("ROS_DISTRO") == "humble"
