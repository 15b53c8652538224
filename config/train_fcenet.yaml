# The second stage of the bundled FCENet weights, after fcenet_camvid.
based_on: stdc1
model: fcenet
variant: {}
weights: fcenet_camvid/weights.safetensors
steps: 2200
validate_every: 2200
compile: true  # twice as fast; needs a C++ compiler

learning_rate: 0.007
weight_decay: 0.04
score_size: 736x408
