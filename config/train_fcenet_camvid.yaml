# Trains on CamVid alone, on a CPU. docs/training.md explains each key.
model: fcenet
compile: true  # a third faster; needs a C++ compiler
seed: 0
steps: 1300
checkpoint_every: 50
validate_every: 450

learning_rate: 0.008
weight_decay: 0.1
warmup_steps: 30
decay_share: 0.7

class_balance: 0.3
label_stride: 3

batch_size: 8
crop_width: 224
crop_height: 224
min_scale: 0.7
max_scale: 1.7
rare_class_share: 0.4
other_camera_share: 0.6
