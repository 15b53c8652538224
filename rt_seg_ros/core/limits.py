"""Sizes beyond which input is refused."""

MAX_FRAME_SIDE = 8192
INPUT_SIDES = range(32, 4097)
MAX_CROP_BOTTOM = 0.9

MAX_NESTING = 32  # in a YAML file, and in a weights file's card
MAX_YAML_BYTES = 1 << 20
MAX_YAML_VALUES = 50_000  # with each alias counted as all that it stands for
MAX_CARD_BYTES = 1 << 20

# Of a network's options. Building it takes time, even before its weights take memory.
MAX_VARIANT_CHANNELS = 4096
MAX_VARIANT_COUNT = 128  # any other number, such as a depth or a dilation rate
MAX_VARIANT_VALUES = 128
