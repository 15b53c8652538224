# The first stage of the bundled GFF weights.
based_on: student
model: gff
variant: {depth: 18, form: imagenet, output_stride: 32, width: 48, auxiliary_heads: true}
backbone: timm/resnet18.a1_in1k
steps: 3439
frozen_stages: 2
feature_weight: 0  # its backbone has seen ImageNet

learning_rate: 0.003
backbone_rate_factor: 0.2
auxiliary_weight: 0.4
batch_size: 24
