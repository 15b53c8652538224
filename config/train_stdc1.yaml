# The bundled STDC1 weights.
based_on: distil
weights: start/stdc1.safetensors
classes: weights
data:
  - path: camvid
    share: 0.35  # its outlines are finer than the teacher's
  - path: kitti_semantics
    share: 0.16
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd_boxes
    share: 0.49
    all_boxed: true
    teacher_pixels: 196000
    credit: >-
      BDD100K, with boxes by Yu et al. and model-labelled masks; for educational, research and
      not-for-profit use
seed: 1  # other crops than its start has seen
frozen_stages: 1
feature_weight: 0.8
steps: 6800
mine_every: 2200
learning_rate: 0.0013
class_balance: 0.2
obstacle_share: 0.38
start_share: 0.25
class_bias:
  person: 0.75
  rider: -0.1
  car: -0.15
  truck: 0.1
  obstacle: -0.7
  road: -0.25
  sidewalk: -0.05
  terrain: 0.2
  building: 0.3
  fence: -0.2
  pole: 0.35
  traffic_sign: 0.2
