"""Robust rank-k matrix completion, and the link model built on it."""
