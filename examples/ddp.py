"""Evaluation in several processes, with every sample counted once.

torchrun --nproc-per-node 2 examples/ddp.py
"""

import os

import torch
import torch.distributed as dist
import toy
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

import topk


def evaluate(model, data, sampler, device):
    accumulator = topk.Accumulator(k=5)
    with torch.inference_mode():
        for images, labels in DataLoader(data, batch_size=64, sampler=sampler):
            # Not the wrapper, whose forward pass can wait for processes that have fewer batches.
            accumulator.update(labels, model.module(images.to(device)))
    return accumulator.sync(expect=len(data)).result()


def main():
    device = torch.device("cpu")
    if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]):
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, world_size = dist.get_rank(), dist.get_world_size()
    train, test = toy.datasets()
    model = DistributedDataParallel(toy.trained_model(train).to(device))

    result = evaluate(model, test, range(rank, len(test), world_size), device)
    assert (result.n, result.hits[5]) == (len(test), toy.top_5_hits(model.module, test))
    if rank == 0:
        print(result)

    try:
        evaluate(model, test, DistributedSampler(test, shuffle=False), device)
    except topk.InputError as error:
        if rank == 0:
            print(f"\nWith DistributedSampler: {error}")
    else:
        assert len(test) % world_size == 0
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
