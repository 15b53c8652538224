# STDC2 as its authors train it, for several GPUs. docs/training.md lists what differs.
model: stdc2
variant: {auxiliary_heads: true, detail_channels: 1}
backbone: stdc2_imagenet
steps: 60000
checkpoint_every: 1000
validate_every: 10000

optimiser: sgd
schedule: poly
learning_rate: 0.1
backbone_rate_factor: 0.1
weight_decay: 0.0005
warmup_steps: 1000
loss: ohem

batch_size: 48
crop_width: 1024
crop_height: 512
min_scale: 0.125
max_scale: 1.5
class_balance: 0
rare_class_share: 0
other_camera_share: 0

score_scales: [0.5]  # the paper's Seg50; 0.75 for Seg75
