"""Files of the Hugging Face hub. Each is downloaded once, and needs no network afterwards."""

import json
import logging
import os
import re
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import WeightsError, one_line
from rt_seg_ros.core.folders import cache_folder
from rt_seg_ros.core.optional import needing
from rt_seg_ros.core.safe_files import write_file

PREFIX = "hf:"  # of a value of `weights`
CONFIG = "config.json"

_TENSORS = ("model.safetensors", "pytorch_model.bin")
_IMAGE_SETTINGS = ("preprocessor_config.json", "processor_config.json")
_TOKENIZER = ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json")
_AS_FOLDER = "give a folder that holds the model"

log = logging.getLogger(__name__)


class _NoSuchFileError(WeightsError):
    """The hub answered that the model lacks it."""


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
    if not file.endswith((".json", ".txt")):
        log.info("Downloading %s of %s from the Hugging Face hub", file, name)
    client = _client()
    try:
        return Path(client.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # of whichever HTTP library this version uses
        answer = getattr(error.__cause__, "response", getattr(error, "response", None))
        kind = _NoSuchFileError if getattr(answer, "status_code", 0) == 404 else WeightsError
        raise kind(
            f"cannot download {file} of {name} ({one_line(error.__cause__ or error)[:160]}); "
            f"check the name and the network, or {otherwise}"
        ) from error


def model_folder(name: str) -> Path:
    """All that runs a model of transformers, from one revision, and none of its code."""
    if not is_hub_name(name):
        raise WeightsError(f"weights {PREFIX}{name} names no model; write {PREFIX}OWNER/NAME")
    # Another program may have fetched only some files, so the hub's cache cannot tell this.
    record = cache_folder() / "hub" / name
    if record.is_file():
        revision, *files = record.read_text().split()
        paths = [fetch(name, file, revision, otherwise=_AS_FOLDER) for file in files]
        return paths[0].parent
    config = fetch(name, CONFIG, otherwise=_AS_FOLDER)
    revision = config.parent.name

    def has(file: str) -> bool:
        try:
            return bool(fetch(name, file, revision, otherwise=_AS_FOLDER))
        except _NoSuchFileError:
            return False

    has_prompt = read_json(config).get("model_type") == "oneformer"
    files = list(filter(has, _IMAGE_SETTINGS + _TOKENIZER * has_prompt))
    tensors = next(filter(has, _TENSORS), None)
    if not tensors:
        raise WeightsError(f"{name} has no {' or '.join(_TENSORS)}; {_AS_FOLDER}")
    write_file(record, " ".join([revision, CONFIG, *files, tensors]))
    return config.parent


def name_of(folder: Path) -> str:
    """As its user wrote it."""
    cached = re.fullmatch(r".*/models--([^/]+?)--([^/]+)/snapshots/\w+", str(folder))
    return f"{PREFIX}{cached[1]}/{cached[2]}" if cached else str(folder)


def read_json(path: Path) -> dict[str, Any]:
    """Empty where there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (RecursionError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} is cut off or damaged; copy it again") from error


def turn_telemetry_off() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _client() -> Any:
    turn_telemetry_off()
    with needing("huggingface_hub", "models of the hub", "install it with pip"):
        import huggingface_hub
    return huggingface_hub
