"""Flat policies over the product of the world and the net, which maximise the net's own return.

Skills are paid 1 for their goal, which is a quick way to a good policy, but blind to risks, bonuses
and what follows. These learn from the same steps, and take over once validation shows them better.
"""
