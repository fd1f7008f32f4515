"""A small classifier of scikit-learn's bundled digits, for the PyTorch examples to evaluate."""

import torch
from sklearn.datasets import load_digits
from torch.utils.data import TensorDataset


def datasets():
    """1,000 images to train on and 797 to evaluate on, which no batch size or number of processes here divides."""
    images, labels = map(torch.tensor, load_digits(return_X_y=True))
    images = images.float() / 16
    return TensorDataset(images[:1000], labels[:1000]), TensorDataset(images[1000:], labels[1000:])


def trained_model(train):
    """The same linear model in every process."""
    torch.manual_seed(0)
    model = torch.nn.Linear(64, 10)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    images, labels = train.tensors
    for _ in range(40):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    return model.eval()


def top_5_hits(model, data):
    """By a sort of all logits at once, for the examples to check themselves against."""
    images, labels = (tensor.to(next(model.parameters()).device) for tensor in data.tensors)
    return int((model(images).argsort(descending=True, stable=True)[:, :5] == labels[:, None]).sum())
