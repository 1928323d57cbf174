"""The product of a world and a net: its states, steps and options. It needs no torch."""
