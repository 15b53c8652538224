"""Any model that the node runs can label frames for another to learn from."""
