"""From assignments to described events and developments."""
