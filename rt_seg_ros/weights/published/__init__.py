"""Other code bases' checkpoints."""
