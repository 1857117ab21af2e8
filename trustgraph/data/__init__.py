"""Validated in-memory data, and its input and output."""
