"""Where frames come from, other than a live camera."""
