# The bundled STDC1 weights.
based_on: distil
weights: 0.3.0/stdc1.safetensors
frozen_stages: 1
feature_weight: 1.5
steps: 8600
mine_every: 2000
learning_rate: 0.002
class_bias: {person: 0.5, truck: 0.3, obstacle: -0.4}
