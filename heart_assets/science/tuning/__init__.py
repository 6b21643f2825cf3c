"""Choosing a model's settings: the candidates, the inner search and its cost."""
