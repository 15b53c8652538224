# What `rt-seg adapt` trains with. It sets the start, the teacher and the steps.
weights: bundled
classes: weights
start_share: 0.3
teacher: bundled
teacher_confidence: 0.45
feature_weight: 1.5
steps: 20000
checkpoint_every: 50
validate_every: 20000

learning_rate: 0.001
weight_decay: 0.05
warmup_steps: 30
decay_share: 0.8

loss: ohem
class_balance: 0.25
label_stride: 2

batch_size: 6
crop_width: 256
crop_height: 192
frame_pixels: 260000  # at least: fewer would hide the poles and signs that the teacher finds
min_scale: 0.75
max_scale: 1.45
rare_class_share: 0.5
other_camera_share: 0.3
settling_share: 0.2
