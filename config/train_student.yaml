# What the recipes of the bundled ICNet, DUC-HDC, GFF and FCENet share. They are meant for a GPU.
# docs/training.md explains each key.
based_on: roads
data:
  - path: camvid
    share: 0.33
  - path: kitti_semantics
    share: 0.28
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd
    share: 0.12
    enlarge: 3  # its training frames are 128x72
    credit: BDD100K, labelled by Yu et al.; for educational, research and not-for-profit use
  - path: bdd/unlabelled
    share: 0.27
    credit: Further frames of BDD100K, model-labelled
teacher: bundled
feature_weight: 1.5
checkpoint_every: 2000
validate_every: 4000

learning_rate: 0.0035
weight_decay: 0.08
warmup_steps: 100
decay_share: 0.8

loss: ohem
class_balance: 0.2
label_stride: 2

batch_size: 32
crop_width: 384
crop_height: 256
frame_pixels: 300000
min_scale: 0.7
max_scale: 1.6
rare_class_share: 0.45
other_camera_share: 0.48
night_share: 0.07
settling_share: 0.1
score_size: 736x408
