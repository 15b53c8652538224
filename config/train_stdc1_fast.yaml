# The bundled `fast` weights.
based_on: distil
weights: 0.3.0/stdc1_fast.safetensors
feature_weight: 1.5
steps: 7400
mine_every: 2000
learning_rate: 0.003
weight_decay: 0.03
score_size: 688x384
class_bias: {person: 0.85, truck: 0.4, obstacle: -0.3}
