"""The small network that turns DINOv2's features into classes, and its file."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.models.blocks import ConvBN, Head, Heads, Network, resize
from rt_seg_ros.training.learners import Learner
from rt_seg_ros.weights import bundled_files
from rt_seg_ros.weights.card import Preprocessing
from rt_seg_ros.weights.tensors import TensorFile

FORMAT_VERSION = 1
BUNDLED_HEAD = bundled_files.FOLDER / "teacher.safetensors"


class TeacherHead(Network):
    """The features say what is there, at 14 pixels a patch; the image says where it ends."""

    def __init__(self, feature_channels: int, classes: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(feature_channels, 128, 1, bias=False)
        self.context = nn.Sequential(
            nn.BatchNorm2d(128), nn.ReLU(), ConvBN(128, 96, 3), ConvBN(96, 48, 1, relu=False)
        )
        self.edges = nn.Sequential(ConvBN(3, 16, 3, stride=2), ConvBN(16, 48, 3, stride=2))
        self.head = Head(48, 48, classes)

    def forward(self, images: Tensor, features: Tensor) -> Tensor:
        edges = self.edges(Preprocessing().normalise(images))
        context = self.context(resize(self.reduce(features), like=edges[:, :, ::2, ::2]))
        return self.head(edges + resize(context, like=edges))

    def take_over(self, other: "TeacherHead", its_classes: Classes, classes: Classes) -> None:
        """Copies `other`. Classes of the same name keep their classifier."""
        channels = {each.name: channel for channel, each in enumerate(its_classes)}
        for key, tensor in self.state_dict().items():
            found = other.state_dict()[key]
            if not key.startswith("head.classifier."):
                tensor.copy_(found)
                continue
            for channel, each in enumerate(classes):
                if each.name in channels:
                    tensor[channel] = found[channels[each.name]]


class HeadLearner(Learner):
    FEATURE_STRIDE = 8

    def forward(self, images: Tensor, features: Tensor) -> tuple[Heads, Tensor]:
        features = features.contiguous(memory_format=torch.channels_last)
        return Heads(self.network(images, features)), features.new_zeros(())


@dataclass(frozen=True)
class HeadCard:
    backbone: str  # the DINOv2 model whose features it reads
    classes: Classes
    provenance: dict[str, Any]


def head_bytes(head: nn.Module, card: HeadCard) -> bytes:
    tensors = {key: each.cpu().contiguous() for key, each in head.state_dict().items()}
    return save(
        tensors, {"format_version": str(FORMAT_VERSION), "teacher": json.dumps(asdict(card))}
    )


def read_head(file: TensorFile) -> tuple[TeacherHead, HeadCard]:
    if file.meta.get("format_version") != str(FORMAT_VERSION):
        raise WeightsError(f"{file.path} is a teacher of a later release; upgrade rt_seg_ros")
    try:
        card = filled(HeadCard, json.loads(file.meta["teacher"]), "its card")
        head = TeacherHead(file.state["reduce.weight"].shape[1], len(card.classes))
        head.load_state_dict(file.state)
        return head.eval(), card
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise WeightsError(f"{file.path} is a damaged teacher; copy it again") from error
