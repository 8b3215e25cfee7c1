"""From cells and columns to typed values."""
