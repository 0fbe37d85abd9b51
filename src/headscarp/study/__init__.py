"""What to do (`config`), and the one pipeline that does it."""
