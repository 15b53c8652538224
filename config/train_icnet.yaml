# The second stage of the bundled ICNet weights.
based_on: icnet_start
variant: {}
backbone: ""
weights: icnet_start/weights.safetensors
seed: 1
steps: 2353

learning_rate: 0.002
decay_share: 0.9
frame_pixels: 95890  # as the bundled file has it; see docs/model-card.md before you train
batch_size: 24
