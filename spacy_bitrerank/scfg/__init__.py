"""The machine translation toolkit. It imports neither spaCy nor torch."""
