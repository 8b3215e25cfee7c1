"""Encoders, losses, the learned similarity and clustering. Nothing here touches files or the terminal."""
