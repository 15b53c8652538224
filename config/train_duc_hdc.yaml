# The second stage of the bundled DUC-HDC weights.
based_on: duc_hdc_start
variant: {}
backbone: ""
weights: duc_hdc_start/weights.safetensors
seed: 1
steps: 2686

learning_rate: 0.002
decay_share: 0.9
frame_pixels: 95890  # as the bundled file has it; see docs/model-card.md before you train
batch_size: 24
