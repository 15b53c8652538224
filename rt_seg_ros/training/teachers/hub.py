"""Models of the Hugging Face hub, or folders in its format. No code of theirs is run."""

import os
import re
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError, WeightsError, one_line


def is_model(name: str) -> bool:
    path = Path(name)
    is_file = path.exists() or path.suffix in (".safetensors", ".pt", ".pth", ".onnx")
    return path.is_dir() or (not is_file and bool(re.fullmatch(r"[\w.-]+/[\w.-]+", name)))


def is_bare_dino(name: str) -> bool:
    return is_model(name) and from_pretrained("AutoConfig", name).model_type.startswith("dinov2")


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`kind` is one of the Auto classes of transformers."""
    loader = getattr(_transformers(), kind)
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # of whichever HTTP library this version uses, too
        raise WeightsError(
            f"cannot load teacher {name} ({one_line(error)[:200]}); check the name and the network"
        ) from error


def image_settings(name: str) -> dict[str, Any]:
    """Read, not run: most image processors need torchvision. Empty where the model has none."""
    try:
        return _transformers().ImageProcessingMixin.get_image_processor_dict(name)[0]
    except OSError:
        return {}


def _transformers() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import transformers
    except ImportError as error:
        raise SettingError("this teacher needs transformers; `pip install transformers`") from error
    return transformers
