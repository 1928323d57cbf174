"""A network under training: its optimiser, its target copy and the weights that are saved."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adam import adam

from gndsl.agents.features.encoder import Encoded
from gndsl.agents.settings import Settings
from gndsl.agents.values.device import choose_device
from gndsl.checkpointable import Arrays, Checkpointable, keyed
from gndsl.mdp.actions import ActionLayout
from gndsl_compiler.errors import GndslError


class Design(NamedTuple):
    """What kind of network to build, and how to fit it."""

    module: Callable[[int, Sequence[Sequence[int]], int, Settings], nn.Module]
    """From the number of inputs, the shapes of the images and the number of outputs."""
    settings: Settings
    beta2: float
    averaged: bool
    """Whether the saved weights average the last twentieth of training."""

    def but(self, **settings: Any) -> "Design":
        return self._replace(settings=self.settings.model_copy(update=settings))


class FittedNetwork(Checkpointable):
    """AdamW (Loshchilov and Hutter, 2019), with a Polyak target."""

    saved = keyed("updates")

    def __init__(self, design: Design, example: Encoded, outputs: int, seed: int) -> None:
        self._design, self.settings = design, design.settings
        shapes = [image.shape[1:] for image in example.images]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)  # `torch.manual_seed` reseeds every GPU too
            self.online = design.module(example.inputs.shape[1], shapes, outputs, self.settings)
        self._device = choose_device(self.settings.device, bool(shapes))
        self.online.to(self._device)
        self.target = copy.deepcopy(self.online)
        self._live: list[Tensor] = list(self.online.parameters())
        self._lagging: list[Tensor] = list(self.target.parameters())
        self._average = [tensor.detach().clone() for tensor in self._live]
        self._momentum = [torch.zeros_like(tensor) for tensor in self._live]
        self._variance = [torch.zeros_like(tensor) for tensor in self._live]
        self._steps = [torch.zeros((), device=self._device) for _ in self._live]
        self.updates = 0

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def bars(self, allowed: NDArray[np.bool_]) -> Tensor:
        """Added to scores, these keep a masked choice from being the best."""
        return self.tensor(np.where(allowed, np.float32(0), np.float32(-1e9)))

    def best(self, layout: ActionLayout, scores: Tensor) -> Tensor:
        """As `layout.best_columns`, for scores that are already barred."""
        if not layout.factored:
            return scores.argmax(-1, keepdim=True)
        return scores[..., self.tensor(layout.padded)].argmax(-1) + self.tensor(layout.starts)

    def forward(self, module: nn.Module, encoded: Encoded) -> Tensor:
        """`module` is `online` or `target`."""
        images = list(map(self.tensor, encoded.images))
        outputs: Tensor = module.forward(self.tensor(encoded.inputs), images)
        return outputs

    def descend(self, loss: Tensor) -> None:
        if not np.isfinite(loss.item()):
            raise GndslError("The loss is not finite. Try a lower `learning_rate`.")
        # Fused Adam pairs numbers by their place in memory, and a convolution's gradient comes
        # channels-last where its weights are contiguous.
        gradients = [
            gradient.flatten().view(gradient.shape) if gradient.ndim > 2 else gradient.contiguous()
            for gradient in torch.autograd.grad(loss, self._live)
        ]
        self._step(gradients)

    @torch.no_grad()
    def _step(self, gradients: list[Tensor]) -> None:
        settings = self.settings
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
            beta2=self._design.beta2,
            lr=rate,
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=True,
            eps=1e-8,
            maximize=False,
        )
        if self.updates % settings.target_period == 0:
            haste = 1 + 3 * max(0, 1 - self.updates / settings.sprint) if settings.sprint else 1
            torch._foreach_lerp_(self._lagging, self._live, min(settings.polyak * haste, 1))
        share = min(1.0, 20 / self.updates) if self._design.averaged else 1.0
        torch._foreach_lerp_(self._average, self._live, share)

    def _named(self, tensors: list[Tensor]) -> dict[str, Tensor]:
        names = (name for name, _ in self.online.named_parameters())
        return dict(zip(names, tensors, strict=True))

    def _all_tensors(self) -> dict[str, Tensor]:
        groups = {
            "live": self._live,
            "lagging": self._lagging,
            "average": self._average,
            "momentum": self._momentum,
            "variance": self._variance,
            "steps": self._steps,
        }
        return {
            f"{group}.{name}": tensor
            for group, tensors in groups.items()
            for name, tensor in self._named(tensors).items()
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


def score_of(scores: Tensor, columns: Tensor) -> Tensor:
    """That of the action which takes these columns."""
    taken = scores.gather(-1, columns)
    return taken.mean(-1) if columns.shape[-1] > 1 else taken[..., 0]


def _export(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _import(tensors: Mapping[str, Tensor], arrays: Mapping[str, NDArray[Any]]) -> None:
    for name, tensor in tensors.items():
        if arrays[name].shape != tensor.shape:
            raise ValueError(f"`{name}` has the shape {arrays[name].shape}")
        tensor.detach().copy_(torch.from_numpy(arrays[name].copy()))
