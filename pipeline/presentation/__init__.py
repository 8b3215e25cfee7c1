"""Results as people read them: in a terminal, a notebook or the report."""
