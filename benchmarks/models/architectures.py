"""Six architectures of `transformers`, each in a file of its own, so that one run can edit all."""

import torch
import transformers

from benchgate import benchmark

SIZES = {"hidden_size": 128, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 500}
EXTRAS = {
    "Bert": {"intermediate_size": 512},
    "Roberta": {"intermediate_size": 512},
    "Electra": {"intermediate_size": 512},
    "GPTNeoX": {"intermediate_size": 512},
    "GPT2": {},
    "GPTJ": {"rotary_dim": 16},
}


@benchmark(params={"name": list(EXTRAS), "step": ["inference", "training"]})
def model(name, step):
    config = getattr(transformers, f"{name}Config")(**SIZES, **EXTRAS[name])
    network, ids = getattr(transformers, f"{name}Model")(config).eval(), torch.randint(500, (2, 64))
    if step == "inference":
        return torch.no_grad()(lambda: network(ids)[0])

    def train():
        network.zero_grad()
        network(ids)[0].square().mean().backward()

    return train
