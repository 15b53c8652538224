# The second stage of the bundled ICNet weights, after icnet_camvid.
based_on: stdc1
model: icnet
variant: {}
weights: icnet_camvid/weights.safetensors
steps: 1700
validate_every: 1700
frozen_stages: 2
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.0025
backbone_rate_factor: 0.3
