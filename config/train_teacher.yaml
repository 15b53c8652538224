# Fits a fresh head for DINOv2 to your labels. docs/training.md explains each key.
model: teacher
backbone: facebook/dinov2-small
feature_dropout: 0.3  # about two points on a camera that the head has not seen
steps: 1800  # more fit these cameras better, and others worse
validate_every: 1800

learning_rate: 0.004
weight_decay: 0.2
warmup_steps: 30
decay_share: 0.8

loss: cross_entropy
class_balance: 0.2
label_stride: 2

crop_width: 192
crop_height: 192
frame_pixels: 300000
min_scale: 0.92
max_scale: 1.08
rare_class_share: 0.4
other_camera_share: 0.5
