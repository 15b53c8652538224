"""What every other folder builds on: sizes, errors, classes, settings and stamps."""
