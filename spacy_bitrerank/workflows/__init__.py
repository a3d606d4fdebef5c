"""Multi-step jobs that resume where they stopped."""
