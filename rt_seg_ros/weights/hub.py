"""Files of the Hugging Face hub. Each is downloaded once, and needs no network afterwards."""

import logging
import os
import re
from pathlib import Path
from types import ModuleType

from rt_seg_ros.core.errors import WeightsError, one_line

log = logging.getLogger(__name__)


def is_hub_name(text: str) -> bool:
    """Whether it reads OWNER/NAME, and is no path on this machine."""
    path = Path(text)
    is_path = path.exists() or path.suffix in (".safetensors", ".pt", ".pth", ".bin", ".onnx")
    return not is_path and bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", text))


def on_disk(name: str, file: str, revision: str | None = None) -> Path | None:
    found = _client().try_to_load_from_cache(name, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def fetch(name: str, file: str, revision: str | None = None, *, otherwise: str) -> Path:
    """`otherwise` is the remedy for a machine that cannot reach the hub."""
    if found := on_disk(name, file, revision):
        return found
    log.info("Downloading %s of %s from the Hugging Face hub", file, name)
    try:
        return Path(_client().hf_hub_download(name, file, revision=revision))
    except Exception as error:  # of whichever HTTP library this version uses
        raise WeightsError(
            f"cannot download {name} ({one_line(error)[:200]}); check the name and the network, "
            f"or {otherwise}"
        ) from error


def _client() -> ModuleType:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    return huggingface_hub
