"""Whether `benchgate pr` names the line: 30 slowdowns, planted in the source of `transformers`.

Each is one edit beside the activation of a model's feed-forward block. An unrelated line of the
same function is edited too, and comments above it move every line.
"""

import re
import tempfile
from pathlib import Path

from subject import models
from targets import report

FILES = {"Bert": "bert", "Roberta": "roberta", "Electra": "electra", "GPTNeoX": "gpt_neox"}
FILES |= {"GPT2": "gpt2", "GPTJ": "gptj"}
ACTIVATION = re.compile(
    r"^(?P<before> +hidden_states = .*)\n(?P<indent> +)hidden_states = "
    r"(?P<function>self\.(?:act|intermediate_act_fn))\(hidden_states\)$",
    re.MULTILINE,
)
# Each replaces the activation's line. H is the hidden states, and F the activation.
PLANTS = {
    "Python work": "H = F(H)\nsum(len(str(n)) for n in range(6000))  # planted",
    "an extra operator": "H = F(H)\nH.topk(12)  # planted",
    "a copy": "H = F(H)\nH = H.repeat(3, 1, 1).mT.contiguous().mT[:2].contiguous()  # planted",
    "a dtype": "H = F(H.double()).float()  # planted",
    "a sync": "H = F(H)\n[row[0].item() for row in H.flatten(0, 1)]  # planted",
    "the backward pass": "H = F(H)\nH = torch.stack([H[:, n] for n in range(64)], 1)  # planted",
    "a dependency": "H = F(H)\n__import__('numpy').percentile(H.numpy(), 99)  # planted",
    "a library's Python": "H = F(H)\n[repr(self) for _ in range(80)]  # planted",
    "a loop": "for n in range(10):  # planted\n    G = F(H)\nH = G",
    "a layout": "H = H.permute(2, 1, 0).contiguous().permute(2, 1, 0)  # planted\n"
    "H = F(H).contiguous()",
}


def plant(file, code):
    """Edit the file, and return the planted line's number."""

    def edited(found):
        lines = code.replace("H", "hidden_states").replace("F(", f"{found['function']}(")
        body = "\n".join(found["indent"] + line for line in lines.splitlines())
        return f"{found['before'].replace('(hidden_states)', '(hidden_states[...])')}\n{body}"

    text = "# A comment.\n" * 3 + ACTIVATION.sub(edited, file.read_text(), count=1)
    file.write_text(text)
    return text[: text.index("# planted")].count("\n") + 1


def main():
    places, sizes, seconds, sorts = [], [], [], [*PLANTS] * 3
    with tempfile.TemporaryDirectory() as name:
        repository = models(Path(name, "project"), "architectures.py")
        files = {m: f"src/transformers/models/{f}/modeling_{f}.py" for m, f in FILES.items()}
        originals = {model: (repository.folder / file).read_text() for model, file in files.items()}
        while sorts:
            for model, text in originals.items():
                (repository.folder / files[model]).write_text(text)
            base, planted, options = repository.commit({}), {}, []
            for model, file in files.items():
                sort = sorts.pop(0)
                planted[model] = sort, plant(repository.folder / file, PLANTS[sort])
                step = "training" if sort == "the backward pass" else "inference"
                options += ["--token", f"bench::model(name={model!r}, step={step!r})"]
            repository.pr(base, repository.commit({}), options=options)
            explanations = {each["id"]: each for each in repository.latest["explanations"]}
            seconds.append(repository.seconds_after_verdict / len(explanations))
            for row in repository.latest["comparisons"]:
                sort, line = planted[model := row["params"]["name"]]
                lines = explanations.get(row["id"], {}).get("lines", [])
                named = [(each["file"], each["line"]) for each in lines]
                wanted = files[model], line
                places.append(named.index(wanted) + 1 if wanted in named else None)
                sizes.append(row["ratio"])
                share = lines and (lines[0]["head_seconds"] - lines[0]["base_seconds"])
                share = share and f"{share / row['base'] / (row['ratio'] - 1):.0%}"
                found = f"{row['ratio']:.2f}× {row['verdict']}, place {places[-1]}"
                print(f"{sort:<24}{model:<10}{found}; the first explains {share}", flush=True)
    first, top = (sum(place in range(1, n + 1) for place in places) for n in (1, 3))
    total = len(places)
    report(
        [
            ("slowdowns", f"{min(sizes):.2f}× to {max(sizes):.2f}×", "1.1×", min(sizes) >= 1.1),
            ("planted line first", f"{first} of {total}", "80%", first >= 0.8 * total),
            ("in the top three", f"{top} of {total}", "95%", top >= 0.95 * total),
            ("seconds after the verdict, for a case", f"up to {max(seconds):.1f}", "", True),
        ]
    )


if __name__ == "__main__":
    main()
