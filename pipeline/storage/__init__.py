"""Run and model folders."""
