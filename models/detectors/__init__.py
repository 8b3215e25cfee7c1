"""Complete systems, from a block of posts to its events."""
