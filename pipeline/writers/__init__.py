"""Single files that users ask for."""
