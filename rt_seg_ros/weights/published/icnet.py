"""The ICNet checkpoints of mmsegmentation."""

from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.published import mmseg
from rt_seg_ros.weights.published.renaming import RESNET, Renames, rename
from rt_seg_ros.weights.tensors import State, TensorFile

_MMSEG: Renames = [
    (r"^backbone\.conv_sub1\.", "full_branch."),
    (r"^backbone\.conv_sub2\.", "half_exit."),
    (r"^backbone\.conv_sub4\.", "quarter_exit."),
    (r"^backbone\.psp_modules\.(\d)\.1\.", r"pooling.branches.\1."),
    (r"^backbone\.psp_bottleneck\.", "pooling.merge."),
    (r"^backbone\.backbone\.", "backbone."),
    (r"^neck\.cff_24\.", "fusion16."),
    (r"^neck\.cff_12\.", "fusion8."),
    (r"\.conv_low\.", ".coarse."),
    (r"\.conv_high\.", ".fine."),
    (r"^auxiliary_head\.0\.", "auxiliary16."),
    (r"^auxiliary_head\.1\.", "auxiliary8."),
    *mmseg.HEADS,
    *RESNET,
]


def from_mmseg(file: TensorFile) -> tuple[Card, State]:
    state = rename(file.state, _MMSEG)

    def has(prefix: str) -> bool:
        return any(key.startswith(prefix) for key in state)

    depth = 101 if has("backbone.stage3.6.") else 50 if has("backbone.stage3.2.") else 18
    variant = {"depth": depth, "auxiliary_heads": has("auxiliary")}
    card = Card("icnet", mmseg.classes_of(file), mmseg.SCORED_SIZE, False, variant)
    return mmseg.as_configured(file, card, state)
