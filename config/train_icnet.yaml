# The bundled ICNet weights.
based_on: distil
weights: start/icnet.safetensors
classes: weights
seed: 1  # other crops than its start has seen
frozen_stages: 2
feature_weight: 0.5
steps: 3200
mine_every: 1600
learning_rate: 0.002
backbone_rate_factor: 0.35
obstacle_share: 0.42
crop_width: 384  # its backbone sees half of that
crop_height: 256
start_share: 0.25
class_bias:
  person: 0.5
  obstacle: -0.45
  road: -0.4
  terrain: -0.2
  building: 0.35
  fence: -0.2
  pole: 0.2
  traffic_sign: 0.35
