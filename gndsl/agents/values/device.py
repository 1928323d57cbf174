"""Where torch computes, and how. The caller's own settings are always put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gndsl_compiler.errors import GndslError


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
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def fast_matmul() -> Iterator[None]:
    """Hands matrix products to oneDNN, which is twice as fast as MKL on AMD processors.

    The switch is the whole process's, and lowers the precision on processors with matrix units.
    So nothing but gndsl's own networks may run inside this.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before
