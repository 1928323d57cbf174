"""A page shows the runs that failed, and none of the secrets that they were given."""

import base64
import io
import logging
import sys
from urllib.parse import quote

import gymnasium
import pytest
from click.testing import CliRunner

import gndsl
from gndsl.cli import main
from gndsl.training.comparing import comparison, job
from gndsl.training.comparing.job import Parcel, perform
from gndsl.training.reporting.privacy import HIDDEN, Privacy
from tests.support.toys import THERE_AND_BACK, Corridor
from tests.training.test_report import Page

SECRET, IN_SPEC = "s3cr3t/Pa55+word", "opensesame"
NET = gndsl.loads(f'{THERE_AND_BACK}env "Guarded-v0" (greeting = "{IN_SPEC}", width = 7)')
ERROR = f"RuntimeError: the server refused {SECRET} after <b>{IN_SPEC}</b>"


class Guarded(Corridor):
    def __init__(self, **_):
        super().__init__()

    def close(self):
        raise OSError(f"cannot log {IN_SPEC} out")


@pytest.fixture
def compare(monkeypatch, tmp_path):
    """In this process. The runs in `failing` fail."""
    spec = gymnasium.envs.registration.EnvSpec("Guarded-v0", Guarded, max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setattr(logging.getLogger("gndsl"), "handlers", [])
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(job, "_modules_here", dict)

    def run(failing, secret=SECRET, **options):
        def dispatch(_pool, jobs, *_):
            for one in jobs:
                yield one, Parcel(error=ERROR) if str(one) in failing else perform(one)

        monkeypatch.setattr(comparison, "_dispatch", dispatch)
        usual = {"agents": "gnet,qrm", "seeds": 2, "frames": 16, "episodes": 1}
        arguments = {"env_args": {"colour": secret}, "out": tmp_path / IN_SPEC}
        return gndsl.compare(NET, **usual | arguments | options)

    return run


def test_failed_runs_are_shown_until_they_finish_and_secrets_never(compare):
    folder = compare(["gnet, seed 1", "qrm, seed 0", "qrm, seed 1"]).path
    html = gndsl.report(folder)
    text = " ".join(Page(html).text.split())
    assert "gnet 1 and 1 failed" in text
    assert "qrm 0 and 2 failed" in text
    assert f"qrm, seeds 0, 1 failed. RuntimeError: the server refused {HIDDEN} after" in text
    assert f"OSError: cannot log {HIDDEN} out" in text
    assert f"greeting = {HIDDEN} , width = 7 , colour = {HIDDEN}" in text
    assert not any(part in html for part in ("s3cr3t", "Pa55", IN_SPEC))

    compare(["qrm, seed 0", "qrm, seed 1"])
    shown = ["--show-arg", "greeting", "--show-arg", "colour"]
    page = Page(CliRunner().invoke(main, ["report", str(folder), "-o-", *shown]).stdout)
    assert ("gnet, seed 1 failed" in page.text, ERROR in page.text) == (False, True)


def test_a_comparison_in_which_all_failed_has_a_page_and_can_be_put_right(compare):
    folder = compare(["gnet, seed 0"], agents="gnet", seeds=1).path
    html = gndsl.report(folder)
    assert ("gnet, seed 0 failed" in html, "s3cr3t" in html) == (True, False)
    assert compare([], secret="mended", agents="qrm", seeds=1).failures == []
    assert "seed 0 failed" not in gndsl.report(folder)


@pytest.mark.parametrize(
    ("value", "quoted"),
    [
        (SECRET, quote(SECRET, safe="")),
        (SECRET, base64.b64encode(f"me:{SECRET}".encode()).decode()),
        (SECRET, SECRET.encode().hex()),
        ("postgres://me:swordfish@db/x", "'swordfish'"),
        ("correct horse battery", "Correct horse battery"),
        ("swordfish", "swordf..."),
        ({"login": ["me", "swordfish"]}, "SWORDFISH"),
        (48151623, "48,151,623"),
    ],
)
def test_a_message_may_quote_a_secret_in_any_form(value, quoted):
    privacy = Privacy(())
    privacy.learn({"harmless_name": value})
    assert privacy.message(f"KeyError: no {quoted} here.") == f"KeyError: no {HIDDEN} here."


def test_only_flags_and_short_numbers_are_shown():
    plain = {"size": 11, "risk": 0.04, "max_steps": 2000, "fast": True, "keys": 2}
    secret = {"pin": 123, "account": 4815, "rows": [1, 2], "mode": "a"}
    privacy = Privacy(())
    privacy.learn(plain | secret)
    assert privacy.arguments(plain | secret) == plain | dict.fromkeys(secret, HIDDEN)
    privacy.learn({"mode": "b"})
    assert privacy.arguments({"mode": "b"}) == {"mode": "[hidden value 2]"}


def test_a_run_on_ray_takes_the_gpu_that_it_is_given(compare, monkeypatch, tmp_path):
    sent = []
    monkeypatch.setattr(comparison, "_open_pool", lambda *_: io.StringIO())
    monkeypatch.setattr(comparison.Luggage, "pack", lambda *given: sent.append(given[-1]))
    compare(["gnet, seed 0"], agents="gnet", seeds=1, ray="x", settings={"device": "cuda:1"})
    assert sent[0]["settings"] == {"device": "cuda"}
