"""The torch modules behind `NetworkQ`. Their attributes name the weights in stored runs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gndsl.agents.settings import Settings

_CHUNK_BYTES = 1 << 21


class Strided(nn.Module):
    """A small image network for CPUs. One layer of 5 by 5 patches serves every stacked frame."""

    def __init__(self, stack: int, channels: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(channels, 8, 5, stride=5)
        self.second = nn.Conv2d(8 * stack, 16, 3, stride=2, padding=1)
        self.third = nn.Conv2d(16, 16, 3, stride=2, padding=1)

    def forward(self, stack: Tensor) -> Tensor:
        # Chunks keep the frames in the cache while they are floats. Scaling the weights
        # stands for scaling every pixel to [-1, 1].
        assert self.patches.bias is not None
        weight = self.patches.weight / 127.5
        bias = self.patches.bias - self.patches.weight.sum((1, 2, 3))
        frames = stack.flatten(0, 1).permute(0, 3, 1, 2)
        chunks = torch.split(frames, max(1, _CHUNK_BYTES // (4 * frames[0].numel())))
        maps = torch.cat([functional.conv2d(c.float(), weight, bias, stride=5) for c in chunks])
        stacked = maps.relu_().reshape(len(stack), -1, *maps.shape[2:])
        seen: Tensor = self.third(self.second(stacked).relu_()).relu_()
        return seen.flatten(1)


class _Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(maps.relu()).relu())
        return maps + change


class Residual(nn.Module):
    """The IMPALA network of Espeholt et al. (2018), which the GNet paper uses. It needs a GPU."""

    def __init__(self, stack: int, channels: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for given, made in [(stack * channels, 16), (16, 32), (32, 32)]:
            layers += [nn.Conv2d(given, made, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
            layers += [_Block(made), _Block(made)]
        self.layers = nn.Sequential(*layers, nn.ReLU(), nn.Flatten())

    def forward(self, stack: Tensor) -> Tensor:
        seen: Tensor = self.layers(stack.permute(0, 1, 4, 2, 3).flatten(1, 2) / 255)
        return seen


class Grid(nn.Module):
    """The GNet paper's network for a whole map: three layers of 2 by 2 convolutions."""

    def __init__(self, channels: int, padding: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for given, made in [(channels, 32), (32, 64), (64, 64)]:
            layers += [nn.Conv2d(given, made, 2, padding=padding), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten())

    def forward(self, stack: Tensor) -> Tensor:
        seen: Tensor = self.layers(stack[:, 0].permute(0, 3, 1, 2).float())
        return seen


class Pyramid(nn.Module):
    """For a large grid: each cell's planes are mixed, and then halved until few cells are left."""

    def __init__(self, height: int, width: int, planes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(planes, 16, 1), nn.ReLU()]
        while height * width > 64:
            layers += [nn.Conv2d(16, 16, 3, stride=2, padding=1), nn.ReLU()]
            height, width = (height + 1) // 2, (width + 1) // 2
        self.layers = nn.Sequential(*layers, nn.Flatten())

    def forward(self, grid: Tensor) -> Tensor:
        seen: Tensor = self.layers(grid.permute(0, 3, 1, 2).float())
        return seen


def _image_encoder(shape: Sequence[int], settings: Settings) -> tuple[nn.Module, int]:
    """The network for a frame stack, and how many numbers it gives. Only a map's has one frame."""
    encoder: nn.Module
    if len(shape) == 3:
        encoder = Pyramid(*shape)
    elif shape[0] == 1:
        encoder = Grid(shape[3], padding=int(min(shape[1:3]) < 4))
    else:
        encoder = {"strided": Strided, "residual": Residual}[settings.network](shape[0], shape[3])
    return encoder, encoder(torch.zeros(1, *shape, dtype=torch.uint8)).shape[1]


def image_encoders(stacks: Sequence[Sequence[int]], settings: Settings) -> nn.ModuleList:
    """For each stack, a network that gives half of `hidden` numbers."""
    encoders = nn.ModuleList()
    for shape in stacks:
        encoder, seen = _image_encoder(shape, settings)
        encoders.append(nn.Sequential(encoder, nn.Linear(seen, settings.hidden // 2), nn.Tanh()))
    return encoders


def with_images(inputs: Tensor, encoders: nn.ModuleList, stacks: Sequence[Tensor]) -> Tensor:
    """The flat inputs, and beside them what each encoder makes of its stack."""
    seen = [encoder(stack) for encoder, stack in zip(encoders, stacks, strict=True)]
    return torch.cat([inputs, *seen], dim=1) if seen else inputs


def small_head(hidden: int, outputs: int) -> nn.Linear:
    """A last layer whose outputs start near 0."""
    head = nn.Linear(hidden, outputs)
    with torch.no_grad():
        head.weight *= 0.1
        head.bias.zero_()
    return head


class Plain(nn.Module):
    """The GNet paper's head: one hidden layer over the flat inputs and every image's features."""

    def __init__(
        self, inputs: int, stacks: Sequence[Sequence[int]], choices: int, settings: Settings
    ) -> None:
        super().__init__()
        encoders = [_image_encoder(shape, settings) for shape in stacks]
        self.image_encoders = nn.ModuleList(encoder for encoder, _ in encoders)
        self.first = nn.Linear(inputs + sum(seen for _, seen in encoders), settings.hidden)
        self.head = nn.Linear(settings.hidden, choices)

    def forward(self, inputs: Tensor, stacks: Sequence[Tensor]) -> Tensor:
        inputs = with_images(inputs, self.image_encoders, stacks)
        out: Tensor = self.head(self.first(inputs).relu_())
        return out


class Duelling(nn.Module):
    """Two hidden layers over the flat inputs and what an image network makes of each stack."""

    def __init__(
        self, inputs: int, stacks: Sequence[Sequence[int]], choices: int, settings: Settings
    ) -> None:
        """Each of `stacks` is a shape: stacked frames, height, width, channels."""
        super().__init__()
        self.image_encoders = image_encoders(stacks, settings)
        self.first = nn.Linear(inputs + len(stacks) * (settings.hidden // 2), settings.hidden)
        self.norm = nn.LayerNorm(settings.hidden)
        self.second = nn.Linear(settings.hidden, settings.hidden)
        self.head = small_head(settings.hidden, choices + 1)

    def forward(self, inputs: Tensor, stacks: Sequence[Tensor]) -> Tensor:
        inputs = with_images(inputs, self.image_encoders, stacks)
        hidden = self.second(self.norm(self.first(inputs)).relu_()).relu_()
        out: Tensor = self.head(hidden)
        return out[:, :1] + out[:, 1:]
