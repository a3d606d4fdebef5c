"""Grammars as text: our plain listing, and the formats of Joshua, cdec and Moses."""

from .dialects import FORMATS
from .exporting import export_glue, export_grammar
from .importing import import_grammar
from .writer import write_rules

__all__ = ["FORMATS", "export_glue", "export_grammar", "import_grammar", "write_rules"]
