"""Numerical algorithms that several models share."""
