"""ONNX files: reading any without torch, and writing ours."""
