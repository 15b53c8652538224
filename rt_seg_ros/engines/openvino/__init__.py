"""The tuned CPU engine, on OpenVINO."""
