"""From bytes to tables: a module for each kind of file, and an account of every record."""
