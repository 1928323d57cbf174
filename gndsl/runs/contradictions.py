"""What the user says again about a run must agree with it. What is left out comes from it."""

import logging
from collections.abc import Mapping
from typing import Any

from gndsl.agents.settings import Settings
from gndsl.runs.copies import data_digests
from gndsl.runs.fingerprints import code_of, name_of, same_code
from gndsl.runs.folder import RunFolder
from gndsl.worlds.adapter import Labeller
from gndsl.worlds.registry import Source, find_labeller
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.targets import compile_net

MAY_CHANGE = {"device", "threads", "checkpoint_seconds"}

log = logging.getLogger("gndsl")


def check_spec(folder: RunFolder, net: GoalNet) -> None:
    if compile_net(net, folder.plan.target) != folder.plan:
        raise GndslError(
            f"The spec has changed since {folder.path} was trained. Resume the run without the "
            "spec, or start a new one from its weights with --from."
        )


def check_choices(folder: RunFolder, choices: Mapping[str, Any], settings: Settings) -> None:
    """`choices` are fields of the manifest."""
    said = dict(choices) | settings.model_dump(exclude=MAY_CHANGE, exclude_unset=True)
    manifest = folder.manifest
    _compare(folder, said, manifest.model_dump(include={*choices}) | manifest.settings.model_dump())


def check_env(folder: RunFolder, env: object, args: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the arguments less those for which the run has a copy of the file."""
    manifest = folder.manifest
    if manifest.env is None:
        return dict(args)
    _compare(folder, {"env": env} if isinstance(env, str) else {}, {"env": manifest.env})
    # A file is known by what it holds, wherever it now lies.
    files = data_digests(Source(manifest.env, args))
    for name, found in files.items():
        if found != manifest.env_files.get(name):
            raise GndslError(
                f"{args[name]} does not hold the {name} that {folder.path} was trained with. "
                "Leave the argument out to go on with those."
            )
    said = {name: value for name, value in args.items() if name not in files}
    _compare(folder, said, manifest.env_args, "env argument ")
    return {name: value for name, value in args.items() if name not in manifest.env_files}


def _compare(
    folder: RunFolder, said: Mapping[str, Any], stored: Mapping[str, Any], kind: str = ""
) -> None:
    for name, value in said.items():
        if value != stored.get(name):
            raise GndslError(
                f"{folder.path} was trained with {kind}{name} = {stored.get(name)!r}, so it "
                f"cannot go on with {value!r}."
            )


def check_labeller(folder: RunFolder, given: str | Labeller | None, refuse: bool = False) -> None:
    """Warns of another labeller, or refuses it. Of changed code it only warns: it may be a fix."""
    if given is None:
        return
    old, new = folder.manifest.labeller, name_of(given)
    code = code_of(find_labeller(given))
    unchanged = same_code(folder.manifest.labeller_code or code, code)
    old_path, new_path = ((name or "").replace(":", ".").split(".") for name in (old, new))
    # A function keeps its code and its own name when its script becomes a module.
    if unchanged and old_path[-1] == new_path[-1]:
        return
    if old_path == new_path:
        log.warning("The labeller `%s` has changed since the run was trained.", new)
        return
    was = f"the labeller {old!r}" if old else "no labeller"
    if refuse:
        raise GndslError(f"{folder.path} was trained with {was}, so it cannot go on with {new!r}.")
    log.warning("The run was trained with %s, and now reads its facts from %r.", was, new)
