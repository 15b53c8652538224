# The first stage of the bundled FCENet weights.
based_on: student
model: fcenet
steps: 3747

learning_rate: 0.007
weight_decay: 0.04
batch_size: 12
