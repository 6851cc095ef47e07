"""The device to train on, and whether it has fast 16-bit arithmetic."""

import os
from contextlib import AbstractContextManager

import torch


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))  # torchrun starts a process for each GPU
    return torch.device("cuda")


def has_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32, so only the real instructions count."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))
