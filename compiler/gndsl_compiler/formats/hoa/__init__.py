"""The Hanoi Omega-Automata format (Babiak et al., 2015), which Spot and other tools write."""

# Says that each accepting step pays, which cannot be told from the language where nearly all do.
# Other tools ignore a header that begins with a small letter.
ROUNDS_HEADER = "gndsl-rounds:"
