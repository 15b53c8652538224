# The bundled FCENet weights.
based_on: distil
weights: 0.3.0/fcenet.safetensors
feature_weight: 1
steps: 2500
mine_every: 1500
learning_rate: 0.003
batch_size: 8
obstacle_share: 0.45
blocked_share: 0.07
class_bias: {person: 0.3, obstacle: -0.65, road: -0.5, sidewalk: -0.5, terrain: -0.3}
