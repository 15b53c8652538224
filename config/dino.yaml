# Defaults of dino.launch.py. stdc.yaml shows every parameter.
/**:
  ros__parameters:
    model: dino
