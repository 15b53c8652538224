"""Where training may compute in bfloat16, which has float32's range and needs no loss scaling."""

import torch


def has_fast_bfloat16(device: torch.device) -> bool:
    """GPUs have it since Ampere, and processors with AVX-512 BF16. Elsewhere it is emulated."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())  # new in torch 2.6
