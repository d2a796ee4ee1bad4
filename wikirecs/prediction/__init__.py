"""Recommending for one editor from a fitted model, with reasons."""
