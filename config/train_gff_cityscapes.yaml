# GFF as its paper trains and scores it. docs/training.md lists what differs.
model: gff
variant: {depth: 101, form: imagenet, fusion: gff, dense_pyramid: true, auxiliary_heads: true}
backbone: timm/resnet101.a1_in1k
steps: 100000
checkpoint_every: 1000
validate_every: 10000

optimiser: sgd
schedule: poly
learning_rate: 0.001
weight_decay: 0.0001
warmup_steps: 1
loss: cross_entropy
auxiliary_weight: 0.4

batch_size: 8
crop_width: 864
crop_height: 864
min_scale: 0.75
max_scale: 2
class_balance: 0
rare_class_share: 0
other_camera_share: 0

score_window: 864
