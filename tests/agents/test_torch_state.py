"""Training leaves torch's process-wide state to the caller, whose environment may use torch."""

import gymnasium
import pytest
import torch

import gndsl
from tests.support.toys import THERE_AND_BACK, corridor


def train(env, folder):
    settings = {"table": False, "warm_up": 32, "lanes": 4, "hidden": 8, "batch": 8}
    run = gndsl.train(gndsl.loads(THERE_AND_BACK), env, settings=settings, frames=300, out=folder)
    run.evaluate(episodes=2)


def precision():
    return torch.get_float32_matmul_precision(), torch.backends.mkldnn.matmul.fp32_precision


@pytest.fixture(params=[None, "high"])
def callers_precision(request):
    backends = torch.backends.mkldnn.matmul, torch.backends.cuda.matmul
    usual, own = torch.get_float32_matmul_precision(), [one.fp32_precision for one in backends]
    if request.param:
        torch.set_float32_matmul_precision(request.param)
    yield precision()
    torch.set_float32_matmul_precision(usual)
    for backend, value in zip(backends, own, strict=True):
        backend.fp32_precision = value


def test_an_environment_computes_with_the_callers_precision(callers_precision, tmp_path):
    seen = []

    def note(observation):
        seen.append(precision())
        return observation

    train(lambda: gymnasium.wrappers.TransformObservation(corridor(), note, None), tmp_path)
    assert len(seen) > 300
    assert {*seen, precision()} == {callers_precision}


def test_no_generator_of_the_callers_is_seeded(monkeypatch, tmp_path):
    seeds, before = [], torch.get_rng_state()
    for name in ("manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, seeds.append)
    train(corridor, tmp_path)
    assert not seeds
    assert torch.equal(torch.get_rng_state(), before)
