# The bundled `fast` weights.
based_on: distil
weights: start/stdc1_fast.safetensors
feature_weight: 1
steps: 8000
mine_every: 2100
learning_rate: 0.0025
weight_decay: 0.02
score_size: 688x384
classes: weights
start_share: 0.25
class_bias: {person: 0.85, truck: 0.3, bus: 0.25, traffic_sign: 0.2, obstacle: -0.2}
