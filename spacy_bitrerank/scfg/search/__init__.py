"""The decoder's kernels: the chart, cube pruning, matching a reference, and the n best."""
