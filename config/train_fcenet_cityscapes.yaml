# FCENet with its paper's optimiser. Steps, crops and loss are our choice: see docs/training.md.
model: fcenet
steps: 100000
checkpoint_every: 1000
validate_every: 10000

optimiser: sgd
schedule: poly
learning_rate: 0.005
weight_decay: 0.0001
warmup_steps: 1
loss: cross_entropy

batch_size: 8
crop_width: 1024
crop_height: 512
min_scale: 0.5
max_scale: 2
class_balance: 0
rare_class_share: 0
other_camera_share: 0
