# DUC-HDC at the paper's size. Steps, rate and batch are our choice: see docs/training.md.
model: duc_hdc
variant:
  depth: 101
  form: imagenet
  dilation: bigger
  aspp_rates: [6, 12, 18, 24, 30, 36]
  decoder: duc
  cell: 2
backbone: timm/resnet101.a1_in1k
frozen_statistics: true
steps: 60000
checkpoint_every: 1000
validate_every: 10000

optimiser: sgd
schedule: poly
learning_rate: 0.0001
weight_decay: 0.00005
warmup_steps: 1
loss: cross_entropy
shrink_labels: true

batch_size: 8
crop_width: 880
crop_height: 880
min_scale: 0.5
max_scale: 1.5
class_balance: 0
rare_class_share: 0
other_camera_share: 0
