# The second stage of the bundled FCENet weights, after fcenet_camvid.
based_on: stdc1
model: fcenet
variant: {}
weights: fcenet_camvid/weights.safetensors
steps: 2000
validate_every: 2000
compile: true  # a third faster; needs a C++ compiler

learning_rate: 0.007
weight_decay: 0.04
