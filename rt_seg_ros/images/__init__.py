"""Camera encodings in, pictures out."""
