"""Imported by spaCy's command line, and by nothing else, through the `spacy_cli` entry point."""

from ..errors import report_without_traceback

report_without_traceback()
