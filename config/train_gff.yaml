# The second stage of the bundled GFF weights.
based_on: gff_start
variant: {}
backbone: ""
weights: gff_start/weights.safetensors
seed: 1
steps: 2173

learning_rate: 0.002
decay_share: 0.9
frame_pixels: 95890  # as the bundled file has it; see docs/model-card.md before you train
