"""Prepares weights for a vehicle: int8 calibration and ONNX export."""
