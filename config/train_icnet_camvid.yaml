# Trains on CamVid alone, on a CPU. docs/training.md explains each key.
model: icnet
variant: {depth: 18, form: imagenet, width: 96, pooling_width: 96, auxiliary_heads: true}
backbone: timm/resnet18.a1_in1k
frozen_stages: 2
backbone_rate_factor: 0.25
seed: 0
steps: 750
checkpoint_every: 50
validate_every: 250

learning_rate: 0.003
weight_decay: 0.1
warmup_steps: 30
decay_share: 0.7

auxiliary_weight: 0.4
class_balance: 0.3
label_stride: 3

batch_size: 8
crop_width: 320
crop_height: 320
min_scale: 0.7
max_scale: 1.7
rare_class_share: 0.4
other_camera_share: 0.6
