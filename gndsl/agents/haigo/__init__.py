"""Candidates as waypoints: unfiltered, as in h-DQN, or filtered by the critic of HAI-GO."""
