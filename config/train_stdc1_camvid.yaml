# STDC1 on CamVid alone. docs/training.md explains each key.
model: stdc1
variant: {auxiliary_heads: true, detail_channels: 1}
seed: 0
steps: 3600
checkpoint_every: 50
validate_every: 600

learning_rate: 0.003
weight_decay: 0.1
warmup_steps: 50
decay_share: 0.6

class_balance: 0.3
label_stride: 3

batch_size: 8
crop_width: 256
crop_height: 256
min_scale: 0.7
max_scale: 1.7
rare_class_share: 0.4
other_camera_share: 0.6
