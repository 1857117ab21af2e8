"""Evaluation and tuning of models, and the reproduction of the two papers."""
