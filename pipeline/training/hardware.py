"""The device to train on, and the arithmetic that is fast on it."""

import os
from contextlib import AbstractContextManager, nullcontext

import torch
from torch.amp import GradScaler


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))  # torchrun starts a process for each GPU
    return torch.device("cuda")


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
