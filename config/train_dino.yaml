# The bundled head of dino. It starts from the teacher of 0.3.0, which also fills in the boxes.
based_on: bundled
model: dino
weights: 0.3.0/teacher.safetensors
teacher: 0.3.0/teacher.safetensors
feature_dropout: 0.25
steps: 3600
checkpoint_every: 200
validate_every: 3600

learning_rate: 0.003
weight_decay: 0.15
warmup_steps: 30
decay_share: 0.8

loss: cross_entropy
class_balance: 0.24
label_stride: 2

crop_width: 192
crop_height: 192
min_scale: 0.92
max_scale: 1.08
rare_class_share: 0.6
favoured_classes: [person, truck, traffic_sign]
other_camera_share: 0.3

obstacle_share: 0.27
blocked_share: 0.05
mine_every: 750
class_bias: {person: 0.3, obstacle: -1}
false_alarm_share: 0.22
