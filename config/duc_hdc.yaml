# Defaults of duc_hdc.launch.py. stdc.yaml shows every parameter.
/**:
  ros__parameters:
    model: duc_hdc
