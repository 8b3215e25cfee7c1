"""Reading, preprocessing, training, detection and storage."""
