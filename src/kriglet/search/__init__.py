"""History in, next points out. Nothing here keeps state; `suggest.py` is the place to start."""
