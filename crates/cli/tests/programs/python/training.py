"""Usage: training.py straggler|starving|alone|reading|subgroup. Trains for 20 steps."""

import sys
import time

import torch
from torch import distributed
from work import burn

KIND = sys.argv[1]


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        burn(0.1 if KIND in ("starving", "alone") else 0)
        if KIND == "reading":
            time.sleep(0.15)
        return torch.full((16,), float(index))


def augment():
    burn(0.05)


def train(model):
    workers = 0 if KIND in ("alone", "reading") else 1
    for batch in torch.utils.data.DataLoader(Images(), num_workers=workers):
        if KIND == "straggler" and distributed.get_rank() == 1:
            augment()
        model(batch).sum().backward()  # backward


def main():
    model = torch.nn.Linear(16, 4)
    if KIND in ("starving", "alone", "reading"):
        train(model)
        return
    distributed.init_process_group("gloo")
    train(torch.nn.parallel.DistributedDataParallel(model))
    total = torch.ones(100)
    distributed.all_reduce(total, async_op=True).wait()
    if KIND == "subgroup":
        distributed.all_reduce(torch.ones(1), async_op=True).get_future().wait()
        group = distributed.new_group([0])
        if distributed.get_rank() == 0:
            distributed.all_reduce(total, group=group)
            distributed.send(total, 1)
        else:
            distributed.recv(total, 0)
    distributed.barrier()
    print(f"sum {int(total[0])}")
    distributed.destroy_process_group()


main()
