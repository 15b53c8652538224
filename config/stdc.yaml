# Defaults of stdc.launch.py. Copy this file and pass it as params_file, or use launch arguments.
/**:
  ros__parameters:
    model: stdc1          # or stdc2, which needs weights
    weights: ""           # fast, cityscapes, or a file; empty for the bundled weights
    input_size: ""        # 1024x512, or a width; empty to suit the weights and the camera
    input_width: 0        # the same, side by side
    input_height: 0
    engine: auto          # pytorch, openvino, onnxruntime, tensorrt
    device: auto          # cpu, cuda, cuda:N
    precision: auto       # fp32, fp16 (GPU), int8 (CPU)
    groups: ""            # ground=road+sidewalk,vehicle=car+truck+bus
    image_transport: auto # raw, compressed
    reliability: auto     # reliable, best_effort
    bit_depth: 0          # of 16-bit samples; 0 for the depth seen so far
    crop_bottom: 0.0      # share of the height to leave out, for a bonnet
    max_rate: 0.0         # masks a second; 0 for no limit
    cameras: ""           # front,rear for several
    threads: 0            # cores to use; 0 for all
    autostart: true       # false leaves the lifecycle to a manager
    inference_timeout: 30.0
