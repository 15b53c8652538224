"""ONNX files, which need no torch."""
