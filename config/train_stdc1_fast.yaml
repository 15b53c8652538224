# The bundled `fast` weights.
based_on: stdc1
weights: start/stdc1_fast.safetensors
frozen_stages: 0
feature_weight: 0.5
steps: 7500
mine_every: 2500
learning_rate: 0.0022
weight_decay: 0.02
obstacle_share: 0.34
score_size: 688x384
start_share: 0.25
class_bias:
  person: 1.08
  rider: -0.15
  car: -0.4
  truck: 0.1
  bus: 0.2
  obstacle: -0.1
  road: -0.15
  building: 0.35
  fence: -0.3
  pole: 0.4
  traffic_light: 0.3
  traffic_sign: 0.55
