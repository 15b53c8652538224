# Defaults of icnet.launch.py. stdc.yaml shows every parameter.
/**:
  ros__parameters:
    model: icnet
