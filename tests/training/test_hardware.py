import pytest
import torch

from pipeline.support.errors import UserError
from pipeline.training import hardware


@pytest.fixture
def old_card(monkeypatch):
    def no_kernel(_):
        raise RuntimeError("CUDA error: no kernel image is available\nand much advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", no_kernel)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GTX 1060")


def test_a_card_that_torch_cannot_use_is_named_and_passed_over(old_card, said):
    assert hardware.choose_device().type == "cpu" and "cannot use the GTX 1060" in said.text
    with pytest.raises(UserError, match="train.device is cuda, but .* GTX 1060"):
        hardware.choose_device("cuda")


def test_a_torch_without_cuda_beside_a_card_is_not_used_in_silence(monkeypatch, said):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "which", lambda name: name)
    assert hardware.choose_device().type == "cpu" and "--torch-backend auto" in said.text
