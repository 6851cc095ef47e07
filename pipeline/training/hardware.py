"""The device to train on, and the arithmetic that is fast on it."""

import os
import warnings
from contextlib import AbstractContextManager, nullcontext
from shutil import which

import torch
from torch.amp import GradScaler

from pipeline.support.errors import UserError
from pipeline.support.progress import log

REINSTALL = "`uv pip install --reinstall --torch-backend auto torch torchvision` gets one that suits it"


def choose_device(asked: str = "auto") -> torch.device:
    """`asked` is train.device."""
    if asked == "cpu":
        return torch.device("cpu")
    if (fault := _cuda_fault()) is None:
        return torch.device("cuda")
    if asked == "cuda":
        raise UserError(f"params.yaml: train.device is cuda, but {fault or 'this machine has no NVIDIA card'}.")
    if fault:
        log.info(f"Using the CPU, as {fault}.")
    return torch.device("cpu")


def _cuda_fault() -> str | None:
    """Why a card cannot be used: None where it can, and empty where there is none."""
    with warnings.catch_warnings(action="ignore"):  # torch warns at length of what is said here
        if not torch.cuda.is_available():
            return f"torch {torch.__version__} cannot reach the NVIDIA card: {REINSTALL}" if which("nvidia-smi") else ""
        try:
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))  # torchrun starts a process for each GPU
            torch.ones(1, device="cuda").add(1).item()  # only running something shows that torch has code for the card
        except RuntimeError as error:
            card, reason = torch.cuda.get_device_name(), str(error).partition("\n")[0]
            return f"torch {torch.__version__} cannot use the {card} ({reason})"
    return None


def precision(device: torch.device) -> torch.dtype:
    """Emulated bf16 is slower than fp32, so only the real instructions count."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    kind = precision(device)
    return nullcontext() if kind == torch.float32 else torch.autocast(device.type, kind)


def loss_scaler(device: torch.device) -> GradScaler:
    """Small gradients vanish in fp16, which is all that older GPUs have. Elsewhere this does nothing."""
    return GradScaler(device.type, enabled=precision(device) == torch.float16)
