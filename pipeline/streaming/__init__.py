"""Detection, block after block."""
