"""From the sets of frames that a recipe names to batches."""
