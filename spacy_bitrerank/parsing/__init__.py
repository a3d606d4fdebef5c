"""Candidate trees: the networks that score arcs, and the k-best decoders."""
