# The second stage of the bundled FCENet weights.
based_on: fcenet_start
weights: fcenet_start/weights.safetensors
seed: 1
steps: 1658

learning_rate: 0.004
decay_share: 0.9
frame_pixels: 95890  # as the bundled file has it; see docs/model-card.md before you train
