# The recipe of the bundled `fast` weights. docs/training.md explains each key.
based_on: stdc1
variant: {width: 32, decoder_width: 48}
backbone: ""
steps: 11000
learning_rate: 0.005
weight_decay: 0.06
