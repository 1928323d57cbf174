"""Every network's update is the one that plain `torch.optim.AdamW` makes."""

import copy

import numpy as np
import pytest
import torch

import gndsl
from gndsl.agents.features.encoder import Encoded
from gndsl.agents.values.device import torch_setup
from gndsl.agents.values.fitted import Design, FittedNetwork
from gndsl.agents.values.modules import Duelling, Grid, Plain, Pyramid, Residual, Strided

BATCH, OUTPUTS, BETA2 = 6, 3, 0.99
# input -> (the setting `network`, the stack's shape, the module that reads it)
INPUTS = {
    "flat": ("strided", None, torch.nn.Linear),
    "strided": ("strided", (2, 20, 25, 3), Strided),
    "residual": ("residual", (2, 16, 16, 3), Residual),
    "grid": ("strided", (1, 5, 6, 4), Grid),
    "large grid": ("strided", (12, 11, 4), Pyramid),
}


def batch(rng, shape):
    images = [rng.integers(256, size=(BATCH, *shape), dtype=np.uint8)] if shape else []
    return Encoded(rng.normal(size=(BATCH, 5)).astype("f"), np.zeros(BATCH, "f"), images)


@pytest.mark.parametrize("clip", [0, 0.01])
@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("head", [Duelling, Plain])
def test_each_weight_moves_as_under_adamw(head, inputs, clip):
    kind, shape, reader = INPUTS[inputs]
    rate, decay, rng = 1e-3, 0.2, np.random.default_rng(0)
    settings = gndsl.Settings(
        network=kind,
        hidden=16,
        device="cpu",
        learning_rate=rate,
        learning_rate_halving=0,
        weight_decay=decay,
        gradient_clip=clip,
    )
    network = FittedNetwork(Design(head, settings, BETA2, False), batch(rng, shape), OUTPUTS, 0)
    assert any(isinstance(module, reader) for module in network.online.modules())
    first, plain = copy.deepcopy(network.online), copy.deepcopy(network.online)
    optimiser = torch.optim.AdamW(
        plain.parameters(), rate, (0.9, BETA2), weight_decay=decay, foreach=False, fused=False
    )
    with torch_setup(1):
        for _ in range(3):
            given, wanted = batch(rng, shape), torch.from_numpy(rng.normal(size=OUTPUTS))
            ours, theirs = (
                (network.forward(module, given) - wanted).square().mean()
                for module in (network.online, plain)
            )
            network.descend(ours)
            optimiser.zero_grad()
            theirs.backward()
            if clip:
                torch.nn.utils.clip_grad_norm_(plain.parameters(), clip)
            optimiser.step()

    for name, start in first.named_parameters():
        moved, right = (module.get_parameter(name) - start for module in (network.online, plain))
        assert (moved - right).norm() < 0.01 * right.norm(), name
