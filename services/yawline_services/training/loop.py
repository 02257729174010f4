"""The training loop that both networks share: seeded, resumable, and on a GPU if there is one."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from yawline.arrays import Array
from yawline.errors import InputError
from yawline_services.progress import progress

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HAS_BFLOAT16 = (
    torch.cuda.is_bf16_supported() if DEVICE.type == "cuda" else torch.cpu.get_capabilities().get("avx512_bf16", False)
)
_CHECKPOINT_EVERY_S = 60

type Losses = Callable[[int, np.random.Generator], dict[str, Tensor]]
"""The named losses of one step's batch."""


class Conv(nn.Module):
    """Convolution, batch norm and ReLU, with a skip connection where the shapes allow one."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, momentum=0.03)
        self.skip = inputs == outputs and stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        return torch.relu_(y + x if self.skip else y)

    def fold_norm(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al., 2024).

    PyTorch's own takes no convolution kernels, and uses bfloat16 even on CPUs that only emulate it.
    """

    def __init__(self, parameters: list[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.08)
            update = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1)
            update = (update / (update.norm() + 1e-9)).to(torch.bfloat16 if _HAS_BFLOAT16 else torch.float32)
            for _ in range(4):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - group["lr"] * group["decay"]).sub_(update.view(weight.shape), alpha=group["lr"])


def low_precision(training: bool) -> torch.autocast:
    """Hidden layers train in bfloat16 where the hardware has it. Outputs need float32."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=training and _HAS_BFLOAT16)


def tensor(array: Array) -> Tensor:
    """A float32 copy on the training device."""
    moved = torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(DEVICE)
    return moved.contiguous(memory_format=torch.channels_last) if moved.ndim == 4 else moved


def fit(network: nn.Module, losses: Losses, steps: int, seed: int, checkpoint: Path, pace: float = 1.0) -> None:
    """Train in place. Each step's batch depends on the seed and the step alone, so a resumed run continues exactly.

    `pace` scales the learning rates.
    """
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = [weight for name, weight in network.named_parameters() if weight.ndim > 1 and "head" not in name]
    rest = [weight for name, weight in network.named_parameters() if weight.ndim == 1 or "head" in name]
    optimizers = [Muon(hidden, 0.012, 0.03), torch.optim.AdamW(rest, 1.5e-3, (0.9, 0.98), weight_decay=0.0)]
    peaks = [pace * optimizer.param_groups[0]["lr"] for optimizer in optimizers]
    parts: list[Any] = [network, *optimizers]
    first = _resume(checkpoint, parts, steps, seed)
    saved_at, recent = time.monotonic(), []
    for step in progress(range(first, steps), f"Training {checkpoint.stem}", steps, first):
        for optimizer, peak in zip(optimizers, peaks, strict=True):
            optimizer.param_groups[0]["lr"] = peak * min((step + 1) / 100, 1.0, (1 - step / steps) / 0.8)
        terms = losses(step, np.random.default_rng([seed, step]))
        network.zero_grad()
        torch.autograd.backward(torch.stack(list(terms.values())).sum())
        for optimizer in optimizers:
            optimizer.step()
        recent.append([term.item() for term in terms.values()])
        if step == steps - 1 or time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            state = {"step": step + 1, "run": [steps, seed], "parts": [part.state_dict() for part in parts]}
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            means = " ".join(f"{name} {mean:.4f}" for name, mean in zip(terms, np.mean(recent, 0), strict=True))
            log.info("%s step %d of %d: %s", checkpoint.stem, step + 1, steps, means)
            saved_at, recent = time.monotonic(), []
    network.eval()


def _resume(checkpoint: Path, parts: list[Any], steps: int, seed: int) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, DEVICE, weights_only=True)
    if state["run"] != [steps, seed]:
        raise InputError(f"{checkpoint} belongs to a run with steps and seed {state['run']}; use those, or delete it")
    for part, saved in zip(parts, state["parts"], strict=True):
        part.load_state_dict(saved)
    return int(state["step"])
