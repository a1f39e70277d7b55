"""Configs that join the harness's own."""
