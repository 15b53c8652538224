# The first stage of the bundled STDC1 weights. docs/training.md explains each key.
model: stdc1
variant: {decoder_width: 64}
backbone: stdc1_camvid/weights.safetensors
classes: cityscapes
data:
  - path: camvid
    share: 0.27
  - path: kitti_semantics
    share: 0.28
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd
    share: 0.17
    enlarge: 3  # its training frames are 128x72
    credit: BDD100K, labelled by Yu et al.; for educational, research and not-for-profit use
  - path: bdd/unlabelled
    share: 0.28
    credit: Further frames of BDD100K, model-labelled
teacher: bundled
feature_weight: 1.5
steps: 8500
validate_every: 2000

learning_rate: 0.003
weight_decay: 0.1
warmup_steps: 60
decay_share: 0.7

loss: cross_entropy
class_balance: 0.25
label_stride: 3

crop_width: 320
crop_height: 224
frame_pixels: 300000
min_scale: 0.7
max_scale: 1.5
rare_class_share: 0.35
other_camera_share: 0.55
night_share: 0.08
