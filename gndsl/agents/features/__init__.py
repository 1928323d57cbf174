"""Feature blocks: what a Q-function is shown. Each block owns its names and its values."""
