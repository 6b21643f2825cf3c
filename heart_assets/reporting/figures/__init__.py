"""Figures, each drawn from small result tables that a user can query."""
