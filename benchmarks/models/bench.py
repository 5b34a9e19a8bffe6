"""Seven cases on `transformers`, which is the project under test. Weights are random."""

import planting
import torch
from torch.utils.data import DataLoader
from transformers import (
    BertConfig,
    BertModel,
    DataCollatorWithFlattening,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    ViTConfig,
    ViTModel,
)

from benchgate import benchmark

SIZES = {"hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 1024}
VOCABULARY = 2000


def bert(layers):
    return BertModel(BertConfig(vocab_size=VOCABULARY, num_hidden_layers=layers, **SIZES)).eval()


def llama(layers):
    return LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, num_hidden_layers=layers, **SIZES))


def inference(model, inputs):
    return torch.no_grad()(lambda: model(inputs)[0])


@benchmark
def bert_inference():
    return planting.plant("bert_inference", inference(bert(4), torch.randint(VOCABULARY, (1, 96))))


@benchmark
def vit_inference():
    model = ViTModel(ViTConfig(num_hidden_layers=4, **SIZES)).eval()
    return planting.plant("vit_inference", inference(model, torch.randn(2, 3, 224, 224)))


@benchmark
def generation():
    config = GPT2Config(vocab_size=VOCABULARY, n_embd=256, n_layer=4, n_head=4, n_positions=256)
    config.bos_token_id = config.eos_token_id = None
    model, prompt = GPT2LMHeadModel(config).eval(), torch.randint(VOCABULARY, (1, 16))
    return planting.plant(
        "generation", lambda: model.generate(prompt, max_new_tokens=100, do_sample=False)
    )


@benchmark
def training_step():
    model, ids = llama(2), torch.randint(VOCABULARY, (4, 64))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step():
        optimizer.zero_grad()
        model(ids, labels=ids).loss.backward()
        optimizer.step()

    return planting.plant("training_step", step)


@benchmark
def compiled():
    model = torch.compile(bert(1))
    return planting.plant("compiled", inference(model, torch.randint(VOCABULARY, (4, 128))))


@benchmark(threads=2)
def two_threads():
    call = inference(llama(2).eval(), torch.randint(VOCABULARY, (2, 128)))
    return planting.plant("two_threads", call, threaded=True)


@benchmark(threads=2)
def data_loader():
    rows = [{"input_ids": list(range(64 + number % 64))} for number in range(512)]
    collate = DataCollatorWithFlattening()
    loader = DataLoader(rows, 32, num_workers=1, collate_fn=collate, persistent_workers=True)
    return planting.plant(
        "data_loader", lambda: sum(batch["input_ids"].numel() for batch in loader), threaded=True
    )
