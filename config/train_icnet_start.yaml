# The first stage of the bundled ICNet weights.
based_on: student
model: icnet
variant: {depth: 18, form: imagenet, width: 96, pooling_width: 96, auxiliary_heads: true}
backbone: timm/resnet18.a1_in1k
steps: 2845
frozen_stages: 1
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.003
backbone_rate_factor: 0.2
auxiliary_weight: 0.4
