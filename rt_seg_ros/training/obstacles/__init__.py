"""Teaches the class `obstacle` without labels of it, by putting things in the way."""
