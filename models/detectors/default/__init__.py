"""The default detector. `detector.py` shows the order of its steps."""
