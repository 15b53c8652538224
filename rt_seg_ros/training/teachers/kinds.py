"""The models that can teach: DINOv2 with a head of ours, a model of the hub, or any weights."""

import hashlib
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import CITYSCAPES, UNLABELLED, Classes, SegmentClass
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import reference_logits
from rt_seg_ros.training.start import trainable_weights
from rt_seg_ros.training.teachers import hub
from rt_seg_ros.training.teachers.cache import Cache
from rt_seg_ros.training.teachers.dino import Dino, as_batch, view_of
from rt_seg_ros.training.teachers.head import BUNDLED_HEAD, HeadCard, TeacherHead, read_head
from rt_seg_ros.weights.card import Preprocessing
from rt_seg_ros.weights.hashes import weights_hash
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.tensors import read_tensors


class Teacher(ABC):
    classes: Classes  # one per logit channel
    provenance: dict[str, Any]
    identity: str  # differs between teachers whose labels may differ
    dino: Dino | None = None  # where it has features to teach

    @torch.no_grad()
    def frame_logits(self, rgb: Rgb, enlarge: float) -> Tensor:
        """Classes x height x width, on the teacher's device."""
        logits = self._logits(rgb, enlarge).float().contiguous()
        return F.interpolate(logits, rgb.shape[:2], mode="bilinear")[0]

    @abstractmethod
    def _logits(self, rgb: Rgb, enlarge: float) -> Tensor:
        """NCHW over the whole frame, at any resolution."""


class DinoTeacher(Teacher):
    dino: Dino

    def __init__(self, head: TeacherHead, card: HeadCard, dino: Dino) -> None:
        self.head, self.dino, self.classes = head.to(dino.device), dino, card.classes
        self.provenance = {"backbone": card.backbone} | card.provenance
        self.identity = card.backbone + _digest(head)

    def _logits(self, rgb: Rgb, enlarge: float) -> Tensor:
        view, device = view_of(rgb, enlarge), self.dino.device
        features = as_batch(np.load(self.dino.features_file(view)), device).float()
        return self.head.eval()(as_batch(view, device), features)


class HubTeacher(Teacher):
    """A semantic segmentation model of transformers. Its classes are matched by name."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._model = (
            hub.from_pretrained("AutoModelForSemanticSegmentation", name).to(device).eval()
        )
        self._settings = hub.image_settings(name)
        names = self._model.config.id2label
        if len(names) > UNLABELLED:
            raise SettingError(
                f"teacher {name} has {len(names)} classes; the limit is {UNLABELLED}"
            )
        colors = {each.name: each.color for each in CITYSCAPES}
        words = [re.sub(r"[\s-]+", "_", names[n].strip().lower()) for n in sorted(names)]
        self.classes = tuple(
            SegmentClass(n, word, colors.get(word, (0, 0, 0))) for n, word in enumerate(words)
        )
        self.provenance, self.identity = {"model": name}, f"{_digest(self._model)}{self._settings}"

    def _logits(self, rgb: Rgb, enlarge: float) -> Tensor:
        settings, view = self._settings, view_of(rgb, enlarge)
        if isinstance(size := settings.get("size"), dict) and "width" in size:
            view = cv2.resize(rgb, (size["width"], size["height"]), interpolation=cv2.INTER_AREA)
        preprocessing = Preprocessing((0, 0, 0), (255, 255, 255))
        if settings.get("do_normalize", not settings):
            given: Any = {key: settings.get(f"image_{key}") for key in ("mean", "std")}
            levels: Any = {key: [255 * x for x in given[key]] for key in given if given[key]}
            preprocessing = Preprocessing(**levels)
        pixels = preprocessing.normalise(as_batch(view, self._model.device))
        pixels = pixels.flip(1) if settings.get("do_flip_channel_order") else pixels
        return self._model(pixels.to(self._model.dtype)).logits


class WeightsTeacher(Teacher):
    def __init__(self, choice: str, device: torch.device) -> None:
        self._weights = trainable_weights(None, choice)
        card, self.identity = self._weights.card, weights_hash(self._weights)
        self.classes, self.provenance = card.classes, {"weights": choice} | card.provenance
        self._weights.network.to(device)

    def _logits(self, rgb: Rgb, enlarge: float) -> Tensor:
        size = InputSizes(self._weights.card, None)(Size.of(rgb))
        return reference_logits(self._weights, rgb, size)[None]


def load_teacher(name: str, device: torch.device, cache: Cache) -> Teacher:
    """`name` is `bundled`, a head's file, a name or folder for transformers, or weights."""
    name = str(Path(name).expanduser())
    path = BUNDLED_HEAD if name == "bundled" else Path(name)
    if (
        path.suffix == ".safetensors"
        and path.is_file()
        and "teacher" in (file := read_tensors(path)).meta
    ):
        head, card = read_head(file)
        return DinoTeacher(head, card, Dino(card.backbone, device, cache))
    if hub.is_bare_dino(name):
        raise SettingError(f"teacher {name} knows no classes yet; give `rt-seg adapt` --labelled")
    return HubTeacher(name, device) if hub.is_model(name) else WeightsTeacher(name, device)


def _digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.float().cpu().numpy().tobytes())
    return digest.hexdigest()
