# The second stage of the bundled STDC1 weights. Against the first, only the hard pixels count, and
# blurred and recoloured frames come less often, which sharpens small objects.
based_on: stdc1_start
backbone: ""
weights: stdc1_start/weights.safetensors
data:
  - path: camvid
    share: 0.36
  - path: kitti_semantics
    share: 0.28
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd
    share: 0.11
    enlarge: 3
    credit: BDD100K, labelled by Yu et al.; for educational, research and not-for-profit use
  - path: bdd/unlabelled
    share: 0.25
    credit: Further frames of BDD100K, model-labelled
seed: 1
steps: 9000
validate_every: 3000

learning_rate: 0.002
weight_decay: 0.06
warmup_steps: 30
decay_share: 0.85

loss: ohem
class_balance: 0.2

min_scale: 0.75
rare_class_share: 0.5
other_camera_share: 0.38
night_share: 0.06
settling_share: 0.12
score_size: 736x408
