"""Reads any ONNX file, without torch."""
