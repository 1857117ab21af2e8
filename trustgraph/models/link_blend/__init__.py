"""LinkBlend, the default link model."""
