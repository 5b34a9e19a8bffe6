"""Twelve small PyTorch workloads, from about 3 µs to about 2 ms. Each returns what to time."""

import torch
from torch import nn
from torch.nn import functional


def add():
    x, y = torch.randn(2048), torch.randn(2048)
    return lambda: x + y


def view_and_sum():
    x = torch.randn(32, 32)
    return lambda: x.view(16, 64).sum(0)


def linear():
    layer, x = nn.Linear(64, 64), torch.randn(16, 64)
    return lambda: layer(x)


def layer_norm():
    x = torch.randn(64, 256)
    return lambda: functional.layer_norm(x, (256,))


def softmax():
    x = torch.randn(64, 1024)
    return lambda: x.softmax(-1)


def embedding():
    table, ids = torch.randn(1000, 64), torch.randint(1000, (32, 32))
    return lambda: functional.embedding(ids, table).mean(1)


def matmul():
    a, b = torch.randn(160, 160), torch.randn(160, 160)
    return lambda: a @ b


def attention():
    q, k, v = torch.randn(3, 2, 4, 64, 32)
    return lambda: functional.scaled_dot_product_attention(q, k, v)


def convolution():
    x, weight = torch.randn(2, 16, 32, 32), torch.randn(32, 16, 3, 3)
    return lambda: functional.conv2d(x, weight, padding=1)


def sort():
    x = torch.randn(16, 1024)
    return lambda: x.sort()


def training_step():
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-5)
    x, labels = torch.randn(32, 64), torch.randint(10, (32,))

    def step():
        optimizer.zero_grad()
        functional.cross_entropy(model(x), labels).backward()
        optimizer.step()

    return step


def encoder_layer():
    layer = nn.TransformerEncoderLayer(128, 4, 256, dropout=0.0, batch_first=True)
    x = torch.randn(4, 80, 128)
    return lambda: layer(x)
