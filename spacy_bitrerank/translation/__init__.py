"""Translators and aligners, behind the two protocols of `protocols`."""
