# The bundled ICNet weights.
based_on: distil
weights: 0.3.0/icnet.safetensors
frozen_stages: 2
feature_weight: 0.5
steps: 2200
mine_every: 1200
learning_rate: 0.002
backbone_rate_factor: 0.3
obstacle_share: 0.45
crop_width: 384  # its backbone sees half of that
crop_height: 256
blocked_share: 0.07
class_bias: {person: 0.2, obstacle: -0.6, road: -0.5, sidewalk: -0.5, terrain: -0.3}
