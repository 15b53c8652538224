# The first stage of the bundled `fast` weights.
based_on: stdc1_start
variant: {width: 32, decoder_width: 48}
backbone: ""
steps: 3300
decay_share: 0.01  # the second stage lowers the rate
learning_rate: 0.005
weight_decay: 0.06
