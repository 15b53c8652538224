"""Finds the most accurate weights and input size within a latency budget."""
