# The bundled DUC-HDC weights.
based_on: distil
weights: start/duc_hdc.safetensors
classes: weights
seed: 1  # other crops than its start has seen
frozen_stages: 2
feature_weight: 0.5
steps: 2300
mine_every: 1100
learning_rate: 0.0016
backbone_rate_factor: 0.35
obstacle_share: 0.45
start_share: 0.25
class_bias:
  person: 0.2
  obstacle: -0.65
  road: -0.5
  sidewalk: -0.35
  terrain: -0.3
  building: 0.3
  traffic_sign: 0.2
  fence: -0.3
  car: -0.2
