# Fine-tunes on a few hundred frames of your own. --weights replaces the starting point.
weights: bundled
steps: 1000
checkpoint_every: 50
validate_every: 250

learning_rate: 0.001
backbone_rate_factor: 0.3
label_stride: 2

crop_width: 256  # best about half of a frame's width and height
crop_height: 256
other_camera_share: 0  # raise it for road scenes; it changes colours, which may define your classes
