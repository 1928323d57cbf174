"""What changes actions at action time. Each wrapper fits any scoring policy."""
