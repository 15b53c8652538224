# Defaults of stdc.launch.py. Copy this file and pass it as params_file, or use launch arguments.
/**:
  ros__parameters:
    model: stdc1          # or stdc2, which needs weights
    weights: ""           # a .safetensors or .pth file; empty for the bundled starter weights
    input_width: 0        # both 0: the pixel count that the weights were scored at,
    input_height: 0       # in the camera's shape
    device: auto          # cpu, cuda, cuda:N
    precision: auto       # fp32, fp16 (GPU), int8 (CPU)
    image_transport: raw  # compressed
    reliability: auto     # reliable, best_effort
