"""One training step on a real GPU. With `--profile`, PyTorch's own profiler counts its kernels."""

import sys

import torch
from torch.profiler import ProfilerActivity, profile


def train() -> None:
    torch.manual_seed(1)
    model = torch.nn.Sequential(
        torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 8)
    ).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    loss = model(torch.randn(64, 256).cuda()).square().mean()
    loss.backward()
    optimiser.step()
    assert loss.item() > 0
    torch.cuda.synchronize()


if "--profile" in sys.argv:
    with profile(activities=[ProfilerActivity.CUDA]) as seen:
        train()
    work = [e.name for e in seen.events() if e.device_type.name == "CUDA"]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in work))
else:
    train()
