"""The `skills` agent: it learns to reach and avoid anything once, and plans any net over that."""
