"""What a `Trainer` optimises: a network, and whatever only its training needs."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.models.blocks import Heads, Network, resize
from rt_seg_ros.weights.card import Weights


class Learner(nn.Module):
    """Gradients are shared between processes only for what goes through `forward`."""

    FEATURE_STRIDE: ClassVar[int]  # at which it wants a teacher's features

    def __init__(self, network: nn.Module, weights: Weights) -> None:
        super().__init__()
        self.network, self.classes = network, weights.card.classes
        self.backbone_parts: tuple[str, ...] = getattr(network, "BACKBONE", ())
        self._normalise = weights.card.preprocessing.normalise
        self.aids = nn.ModuleList()  # trained along, and dropped afterwards

    def forward(self, images: Tensor, features: Tensor) -> tuple[Heads, Tensor]:
        """From NCHW images on 0-255 to the predictions, and their distance from `features`."""
        raise NotImplementedError

    def logits(self, images: Tensor, features: Tensor) -> Tensor:
        return self.forward(images, features)[0].main


class HeadLearner(Learner):
    """The head of `dino`, which is given its backbone's features."""

    FEATURE_STRIDE = 8

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights.network.get_submodule("head"), weights)

    def forward(self, images: Tensor, features: Tensor) -> tuple[Heads, Tensor]:
        features = features.contiguous(memory_format=torch.channels_last)
        return Heads(self.network(self._normalise(images), features)), features.new_zeros(())


class Student(Learner):
    """A network of ours. With `feature_channels`, its encoder also learns a teacher's features.

    Those say far more about a pixel than its label does, and stand in for ImageNet pretraining.
    """

    FEATURE_STRIDE = 16
    network: Network

    def __init__(self, weights: Weights, feature_channels: int = 0) -> None:
        super().__init__(weights.network, weights)
        if feature_channels:
            with torch.no_grad():
                encoded = self.network.eval().heads(torch.zeros(1, 3, 64, 64)).encoded
            self.aids.extend(nn.Conv2d(each.shape[1], feature_channels, 1) for each in encoded)

    def forward(self, images: Tensor, features: Tensor) -> tuple[Heads, Tensor]:
        heads = self.network.heads(self._normalise(images))
        if not self.aids:
            return heads, features.new_zeros(())
        first, *others = (
            resize(project(encoded).float(), like=features)
            for project, encoded in zip(self.aids, heads.encoded, strict=True)
        )
        # Cells whose features are zero, as where something was pasted, give no gradient.
        return heads, 1 - F.cosine_similarity(sum(others, first), features).mean()

    def logits(self, images: Tensor, features: Tensor) -> Tensor:
        return self.network(self._normalise(images))
