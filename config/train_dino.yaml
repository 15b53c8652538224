# The bundled head of dino. It starts from the teacher of 0.3.0, which also fills in the boxes.
based_on: bundled
model: dino
weights: 0.3.0/teacher.safetensors
teacher: 0.3.0/teacher.safetensors
data:
  - path: camvid
    share: 0.23
  - path: kitti_semantics
    share: 0.2
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd_boxes
    share: 0.57
    all_boxed: true
    teacher_pixels: 196000  # labels them in three fifths of the time
    credit: >-
      BDD100K, with boxes by Yu et al. and model-labelled masks; for educational, research and
      not-for-profit use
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
