# What the recipes of the bundled networks share. Each starts from its file of 0.3.0.
based_on: bundled
teacher: bundled
checkpoint_every: 250
validate_every: 100000

weight_decay: 0.05
warmup_steps: 60
decay_share: 0.75

loss: ohem
class_balance: 0.22
label_stride: 3

batch_size: 12
crop_width: 320
crop_height: 224
min_scale: 0.75
max_scale: 1.4
rare_class_share: 0.55
other_camera_share: 0.33
night_share: 0.02
settling_share: 0.2
score_size: 736x408

obstacle_share: 0.36
blocked_share: 0.05
false_alarm_share: 0.12
