# The second stage of the bundled DUC-HDC weights, after duc_hdc_camvid.
based_on: stdc1
model: duc_hdc
variant:  # a slimmer pyramid, as its outputs grow with the number of classes
  depth: 18
  form: imagenet
  output_stride: 16
  dilation: rf
  width: 128
  aspp_rates: [1, 2, 4]
  cell: 4
weights: ""
backbone: duc_hdc_camvid/weights.safetensors
steps: 1200
validate_every: 1200
frozen_stages: 2
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.0025
backbone_rate_factor: 0.3
