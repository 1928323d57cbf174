"""Action values. Learners use the `Q` interface, so a table can stand where a network does."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from gndsl.agents.encoder import Encoded
from gndsl.agents.networks import Duelling, Plain
from gndsl.agents.settings import Settings
from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.product import Bools, Ints
from gndsl_compiler.errors import GndslError


class Lesson(NamedTuple):
    """Transitions whose target is `reward + discount * value of the best next choice`."""

    before: Encoded
    choice: Ints
    reward: NDArray[np.float32]
    discount: NDArray[np.float32]
    after: Encoded
    next_choices: Bools
    choices: Bools | None = None
    """Those on offer before. Only a network with an `action_gap` reads them."""


class Q(Checkpointable, ABC):
    gain = 1.0
    """The gap between two choices' scores, over that between their values."""

    @abstractmethod
    def scores(self, encoded: Encoded) -> NDArray[np.float32]:
        """[n, choices], rising with the value."""

    @abstractmethod
    def learn(self, lesson: Lesson, batch: int) -> None:
        """One update for each `batch` transitions."""

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of what a trained agent needs to act."""

    @abstractmethod
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None: ...


class NetworkQ(Q):
    """Double DQN with a Polyak target. Its weights are a running average of the online network.

    With `fade`, values are discounted chances of reaching a target. They lie in [0, 1], so scores
    are logits and the loss is cross-entropy, which stays precise for the small values far from
    a target. Scores start at `fade` for each step of distance, and the network learns the rest.

    With `action_gap`, a choice's target falls by that share of its gap to the best (Bellemare et
    al., 2016). The best choice and its value stay the same, and it stands out of the noise.
    """

    saved = ("updates",)

    def __init__(
        self,
        example: Encoded,
        choices: int,
        settings: Settings,
        seed: int,
        fade: float | None = None,
    ) -> None:
        self._settings = settings
        self._fade = fade
        self.gain = 1 / (1 - settings.action_gap)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            films = [film.shape[1:] for film in example.films]
            kind = Duelling if settings.aids else Plain
            self._online: Duelling | Plain = kind(example.inputs.shape[1], films, choices, settings)
        self._device = choose_device(settings.device, bool(films))
        self._online.to(self._device)
        self._target = copy.deepcopy(self._online)
        self._live: list[Tensor] = list(self._online.parameters())
        self._lagging: list[Tensor] = list(self._target.parameters())
        self._average = [tensor.detach().clone() for tensor in self._live]
        self._momentum = [torch.zeros_like(tensor) for tensor in self._live]
        self._variance = [torch.zeros_like(tensor) for tensor in self._live]
        self._steps = [torch.zeros((), device=self._device) for _ in self._live]
        self.updates = 0

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _bars(self, allowed: Bools) -> Tensor:
        return self._tensor(np.where(allowed, np.float32(0), np.float32(-1e9)))

    def _scores(self, network: Duelling | Plain, encoded: Encoded) -> Tensor:
        scores = network.forward(
            self._tensor(encoded.inputs), list(map(self._tensor, encoded.films))
        )
        if self._fade is None:
            return scores
        return scores + self._tensor(encoded.distance * self._fade)[:, None]

    def scores(self, encoded: Encoded) -> NDArray[np.float32]:
        with torch.inference_mode():
            return self._scores(self._online, encoded).cpu().numpy()

    def learn(self, lesson: Lesson, batch: int) -> None:
        barred, barred_before = self._bars(lesson.next_choices), None
        if self._settings.action_gap:
            assert lesson.choices is not None
            barred_before = self._bars(lesson.choices)
        choice = self._tensor(lesson.choice)[:, None]
        reward, discount = self._tensor(lesson.reward), self._tensor(lesson.discount)
        if self.updates < self._settings.sprint:
            batch = max(batch // 2, 1)
        for start in range(0, len(choice), batch):
            rows = slice(start, start + batch)
            with torch.no_grad():
                after = lesson.after.part(rows)
                best = (self._scores(self._online, after) + barred[rows]).argmax(1, keepdim=True)
                future = self._scores(self._target, after).gather(1, best)[:, 0]
                if self._fade is not None:
                    future = future.sigmoid()
                target = torch.addcmul(reward[rows], discount[rows], future)
            scores = self._scores(self._online, lesson.before.part(rows))
            estimate = scores.gather(1, choice[rows])[:, 0]
            if barred_before is not None:
                top = (scores.detach() + barred_before[rows]).amax(1)
                target = self._widened(target, estimate.detach(), top)
            if self._fade is None:
                loss = functional.huber_loss(estimate, target)
            else:
                loss = functional.binary_cross_entropy_with_logits(estimate, target)
            if not np.isfinite(loss.item()):
                raise GndslError("The loss is not finite. Try a lower `learning_rate`.")
            self._descend(list(torch.autograd.grad(loss, self._live)))

    def _widened(self, target: Tensor, estimate: Tensor, top: Tensor) -> Tensor:
        share = self._settings.action_gap
        if self._fade is None:
            return target + share * (estimate - top).clamp(max=0)
        gap = functional.logsigmoid(estimate) - functional.logsigmoid(top)
        return target * (share * gap.clamp(max=0)).exp()

    @torch.no_grad()
    def _descend(self, gradients: list[Tensor]) -> None:
        settings = self._settings
        self.updates += 1
        if settings.gradient_clip:
            norm = torch.nn.utils.get_total_norm(gradients)
            torch._foreach_mul_(gradients, (settings.gradient_clip / norm).clamp(max=1))
        rate = settings.learning_rate
        if settings.learning_rate_halving:
            rate /= (1 + 3 * self.updates / settings.learning_rate_halving) ** 0.5
        # The functional Adam: building an optimiser object imports torch's compiler, in 0.8 s.
        adam(
            self._live,
            gradients,
            self._momentum,
            self._variance,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99 if settings.aids else 0.999,
            lr=rate,
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=True,
            eps=1e-8,
            maximize=False,
        )
        if self.updates % settings.target_period == 0:
            haste = 1 + 3 * max(0, 1 - self.updates / settings.sprint) if settings.sprint else 1
            torch._foreach_lerp_(self._lagging, self._live, min(settings.polyak * haste, 1))
        # The average spans the last twentieth of training, which removes most of the jitter.
        share = min(1.0, 20 / self.updates) if settings.aids else 1.0
        torch._foreach_lerp_(self._average, self._live, share)

    def _named(self, tensors: list[Tensor]) -> dict[str, Tensor]:
        names = (name for name, _ in self._online.named_parameters())
        return dict(zip(names, tensors, strict=True))

    def _all_tensors(self) -> dict[str, Tensor]:
        groups = ("live", "lagging", "average", "momentum", "variance", "steps")
        return {
            f"{group}.{name}": tensor
            for group in groups
            for name, tensor in self._named(getattr(self, f"_{group}")).items()
        }

    def weights(self) -> Arrays:
        return _export(self._named(self._average))

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        for tensors in (self._live, self._lagging, self._average):
            _import(self._named(tensors), weights)

    def state(self) -> Arrays:
        return super().state() | _export(self._all_tensors())

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        _import(self._all_tensors(), state)


def _export(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _import(tensors: Mapping[str, Tensor], arrays: Mapping[str, NDArray[Any]]) -> None:
    for name, tensor in tensors.items():
        if arrays[name].shape != tensor.shape:
            raise ValueError(f"`{name}` has the shape {arrays[name].shape}")
        tensor.detach().copy_(torch.from_numpy(arrays[name].copy()))


def choose_device(name: str, has_images: bool) -> torch.device:
    """By default CUDA serves images only: the flat networks are too small to gain from it."""
    if name == "auto":
        return torch.device("cuda" if has_images and torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise GndslError(f"There is no CUDA device `{name}` here. Use --device cpu.")
    return device


@contextmanager
def torch_setup(threads: int) -> Iterator[None]:
    """Set up torch for small networks on a CPU, and put the caller's settings back afterwards."""
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = torch.get_num_threads(), matmul.fp32_precision
    torch.set_num_threads(threads)
    # This hands matrix products to oneDNN, which is twice as fast as MKL on AMD processors.
    # Only processors with matrix units really lower the precision.
    matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        matmul.fp32_precision = before[1]
