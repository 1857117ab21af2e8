"""RatingBlend, the default rating model."""
