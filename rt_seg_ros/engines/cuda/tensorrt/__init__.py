"""The same lanes and streams, with TensorRT computing."""
