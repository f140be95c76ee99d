"""Saved models: one zip of JSON and plain arrays."""

from .archive import read_model, write_model

__all__ = ["read_model", "write_model"]
