# The bundled GFF weights.
based_on: distil
weights: 0.3.0/gff.safetensors
frozen_stages: 2
feature_weight: 0.5
steps: 2000
mine_every: 1200
learning_rate: 0.002
backbone_rate_factor: 0.3
obstacle_share: 0.45
class_bias: {person: 0.3, obstacle: -0.5}
