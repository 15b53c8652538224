# What the recipes of the six convolutional networks share.
based_on: bundled
data:
  - path: camvid
    share: 0.28
  - path: kitti_semantics
    share: 0.18
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd_boxes
    share: 0.54
    all_boxed: true
    teacher_pixels: 196000
    credit: >-
      BDD100K, with boxes by Yu et al. and model-labelled masks; for educational, research and
      not-for-profit use
teacher: bundled
checkpoint_every: 250
validate_every: 100000

weight_decay: 0.03
warmup_steps: 60
decay_share: 0.85

loss: ohem
class_balance: 0.18
label_stride: 3

batch_size: 12
crop_width: 320
crop_height: 224
min_scale: 0.75
max_scale: 1.4
rare_class_share: 0.5
other_camera_share: 0.3
night_share: 0.02
settling_share: 0.2
score_size: 736x408

obstacle_share: 0.36
blocked_share: 0.05
false_alarm_share: 0.12
