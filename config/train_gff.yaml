# The second stage of the bundled GFF weights, after gff_camvid.
based_on: stdc1
model: gff
variant: {}
weights: gff_camvid/weights.safetensors
steps: 1300
validate_every: 1300
frozen_stages: 2
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.0025
backbone_rate_factor: 0.3
