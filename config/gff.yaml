# Defaults of gff.launch.py. stdc.yaml shows every parameter.
/**:
  ros__parameters:
    model: gff
