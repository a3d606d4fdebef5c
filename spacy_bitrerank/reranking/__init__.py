"""Choosing among candidate trees: scorers, their training and the mixing weight."""
