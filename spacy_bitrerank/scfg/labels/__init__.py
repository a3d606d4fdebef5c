"""Measuring and improving the labels of a grammar."""
