# The bundled STDC1 weights.
based_on: distil
weights: start/stdc1.safetensors
frozen_stages: 1
feature_weight: 1.2
steps: 9600
mine_every: 2500
learning_rate: 0.0015
classes: weights
start_share: 0.25
class_bias: {person: 0.55, truck: 0.1, obstacle: -0.45, sidewalk: -0.15, terrain: 0.3}
