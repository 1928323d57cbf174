"""From an automaton over flags to a spec: what the readers of LTL and HOA share."""
