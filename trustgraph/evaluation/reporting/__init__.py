"""Evaluation results as text, tables, charts and HTML."""
