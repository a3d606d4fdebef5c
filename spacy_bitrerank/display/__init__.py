"""Showing why a tree won, as a page or in a notebook."""

from .page import View, view

__all__ = ["View", "view"]
