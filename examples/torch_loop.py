"""A PyTorch evaluation loop.

python examples/torch_loop.py
"""

import torch
import toy
from torch.utils.data import DataLoader

import topk

device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
train, test = toy.datasets()
model = toy.trained_model(train).to(device)

accumulator = topk.Accumulator(k=5)
with torch.inference_mode():
    for images, labels in DataLoader(test, batch_size=64):
        accumulator.update(labels, model(images.to(device)))
result = accumulator.result()

print(result)
assert (result.n, result.hits[5]) == (len(test), toy.top_5_hits(model, test))
