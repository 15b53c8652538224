"""Opens a folder that transformers saved. Only that library's code runs, never the model's."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from rt_seg_ros.core.errors import SettingError, WeightsError, one_line
from rt_seg_ros.core.optional import needing
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights import hub
from rt_seg_ros.weights.card import HubCard, Weights
from rt_seg_ros.weights.card_limits import check_card
from rt_seg_ros.weights.hashes import file_hash
from rt_seg_ros.weights.hub_models.class_names import match_classes
from rt_seg_ros.weights.hub_models.image_settings import read_image_settings
from rt_seg_ros.weights.hub_models.network import HubNetwork, QueryNetwork

_WITH_QUERIES = ("eomt", "eomt_dinov3", "mask2former", "maskformer", "oneformer")
_ONLY_SQUARES = ("beit", "data2vec-vision", "dpt", "eomt", "eomt_dinov3")
_TRIAL_SIDE = 128
_OWN_CODE = "export it as ONNX (docs/onnx.md)"


def read_folder(folder: Path) -> Weights:
    stated = hub.read_json(folder / hub.CONFIG)
    kind = str(stated.get("model_type"))
    model = _load(folder, kind, stated)
    config, labels = model.config, model.config.id2label
    settings = read_image_settings(folder, kind, len(labels))
    channels = match_classes([str(labels.get(n, f"label_{n}")) for n in range(len(labels))])
    window = _window(config, settings.shorter_side) if kind in _ONLY_SQUARES else None
    side = window or settings.shorter_side
    card = HubCard(
        model="hf",
        classes=tuple(channels),
        scored_size=Size(side, side),
        align_corners=False,
        variant={"kind": kind, "config": file_hash(folder / hub.CONFIG)},
        preprocessing=settings.preprocessing,
        provenance={"model": hub.name_of(folder)},
        resized="probabilities" if kind in _WITH_QUERIES else "logits",
        longest_side=None if window else settings.longest_side,
        in_windows=bool(window),
    )
    try:
        check_card(card)
    except SettingError as error:
        raise WeightsError(f"{folder} describes no network that can run: {error}") from error
    groups, options = list(channels.values()), {"bgr": settings.bgr, "window": window}
    if kind in _WITH_QUERIES:
        task = _semantic_task(folder, config.task_seq_len) if kind == "oneformer" else None
        network: HubNetwork = QueryNetwork(model, groups, task=task, **options)
    else:
        network = HubNetwork(model, groups, **options)  # type: ignore[arg-type]
    network.eval().requires_grad_(False)
    _try_out(network, folder)
    return Weights(network, card)


def _load(folder: Path, kind: str, stated: dict[str, Any]) -> Any:
    """The tensors that its file lacks are NaN."""
    transformers = _transformers(folder)
    if kind.startswith("dinov2"):
        raise WeightsError(
            f"{hub.name_of(folder)} knows no classes yet; set model to dino, or fit a head to it "
            "with `rt-seg adapt --labelled`"
        )
    if "auto_map" in stated:
        raise WeightsError(f"{folder} needs code of its own, which is never run here; {_OWN_CODE}")
    if stated.get("quantization_config"):
        raise WeightsError(f"{folder} is quantised, which needs other kernels; use it in floats")
    task = "UNIVERSAL" if kind in _WITH_QUERIES else "SEMANTIC"
    known = getattr(transformers, f"MODEL_FOR_{task}_SEGMENTATION_MAPPING")
    if kind not in transformers.CONFIG_MAPPING or transformers.CONFIG_MAPPING[kind] not in known:
        raise WeightsError(
            f"{hub.name_of(folder)} is a {kind}, which transformers {transformers.__version__} "
            f"cannot run for semantic segmentation; choose another, upgrade it, or {_OWN_CODE}"
        )
    try:
        model_class = known[transformers.CONFIG_MAPPING[kind]]
        with _only_for_inference(transformers, model_class):
            model, report = model_class.from_pretrained(
                folder,
                config=transformers.CONFIG_MAPPING[kind].from_dict(_without_kernels(stated)),
                local_files_only=True,
                output_loading_info=True,
            )
        model.float()
    except Exception as error:  # a damaged file or a missing library can raise anything
        raise WeightsError(
            f"transformers cannot load {folder} ({one_line(error)[:200]}); "
            "install what it names, or copy the model again"
        ) from error
    for part in model.modules():
        if isinstance(part, transformers.PreTrainedModel):
            part.loss_function = None  # tracing reads this property, which would log a guess
    for name, parameter in model.named_parameters():
        if name in report["missing_keys"]:
            parameter.data.fill_(math.nan)
    return model


def _without_kernels(config: Any) -> Any:
    """A config can name a kernel of the hub as its attention, and that is code too."""
    if not isinstance(config, dict):
        return config
    return {key: _without_kernels(config[key]) for key in config if "_implementation" not in key}


def _try_out(network: HubNetwork, folder: Path) -> None:
    """transformers makes up what a file lacks. Many lack tensors on which no result depends.

    It also adds hooks to a model during its first run. A copy that an engine took meanwhile would
    get some of them twice, and so give wrong logits.
    """
    lacking = {name: each for name, each in network.model.named_parameters() if each.isnan().any()}
    try:
        logits = network(torch.zeros(1, 3, _TRIAL_SIDE, _TRIAL_SIDE))
    except Exception as error:  # as a config that contradicts itself can raise anything
        raise WeightsError(
            f"transformers cannot run {folder} ({one_line(error)[:200]}); check its {hub.CONFIG}"
        ) from error
    if lacking and not logits.isfinite().all():
        raise WeightsError(
            f"{hub.name_of(folder)} has no trained {next(iter(lacking))}; "
            "use a model that was fine-tuned for segmentation"
        )
    for parameter in lacking.values():
        parameter.zero_()


def _window(config: Any, otherwise: int) -> int:
    side = config.image_size or otherwise  # a DPT on another backbone states none
    return int(side if isinstance(side, int) else side[0])


def _semantic_task(folder: Path, length: int) -> Tensor:
    if not any((folder / name).is_file() for name in ("tokenizer.json", "vocab.json")):
        raise WeightsError(f"{folder} lacks OneFormer's tokenizer; save its processor there too")
    try:
        tokenizer = _transformers(folder).CLIPTokenizer.from_pretrained(folder)
        tokens = tokenizer(["the task is semantic"], max_length=length, truncation=True).input_ids
    except Exception as error:  # the tokenizers library raises plain exceptions
        raise WeightsError(
            f"the tokenizer in {folder} is damaged ({one_line(error)[:200]}); copy it again"
        ) from error
    return torch.tensor([tokens[0] + [0] * (length - len(tokens[0]))])


def _transformers(folder: Path) -> Any:
    hub.turn_telemetry_off()
    with needing("transformers", f"weights {hub.name_of(folder)}", "install it with pip"):
        import transformers
    return transformers


@contextmanager
def _only_for_inference(transformers: Any, model_class: type) -> Iterator[None]:
    """Without its progress bar and report, and without SciPy, which only the losses need."""
    logging, module = transformers.logging, sys.modules[model_class.__module__]
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with patch.object(module, "requires_backends", create=True):
            yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
