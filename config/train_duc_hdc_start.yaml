# The first stage of the bundled DUC-HDC weights.
based_on: student
model: duc_hdc
variant:  # a slim pyramid, as its outputs grow with the number of classes
  depth: 18
  form: imagenet
  output_stride: 16
  dilation: rf
  width: 128
  aspp_rates: [1, 2, 4]
  cell: 4
backbone: timm/resnet18.a1_in1k
steps: 2920
frozen_stages: 2
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.003
backbone_rate_factor: 0.2
