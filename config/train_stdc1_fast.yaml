# The second stage of the bundled `fast` weights.
based_on: stdc1
variant: {}
weights: stdc1_fast_start/weights.safetensors
steps: 13600
learning_rate: 0.0035
weight_decay: 0.04
score_size: 688x384
