# ICNet with the paper's label guidance, on mmsegmentation's schedule. See docs/training.md.
model: icnet
variant: {depth: 50, form: imagenet, guidance: paper, auxiliary_heads: true}
backbone: timm/resnet50.a1_in1k
steps: 160000
checkpoint_every: 1000
validate_every: 16000

optimiser: sgd
schedule: poly
learning_rate: 0.01
weight_decay: 0.0005
warmup_steps: 1
loss: cross_entropy
auxiliary_weight: 0.4
shrink_labels: true

batch_size: 8
crop_width: 832
crop_height: 832
min_scale: 0.5
max_scale: 2
class_balance: 0
rare_class_share: 0
other_camera_share: 0
