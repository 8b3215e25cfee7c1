"""Sparse and Arrow arithmetic that knows nothing of posts."""
