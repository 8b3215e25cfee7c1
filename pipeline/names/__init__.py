"""Names and keywords, taken from the posts."""
