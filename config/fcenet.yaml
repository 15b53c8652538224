# Defaults of fcenet.launch.py. stdc.yaml shows every parameter.
/**:
  ros__parameters:
    model: fcenet
