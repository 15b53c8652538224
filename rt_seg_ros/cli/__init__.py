"""The `rt-seg` command, one verb per file."""
