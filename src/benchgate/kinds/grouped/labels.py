"""A definition's label, which is a tuple, as a case's name and back."""

import re

Label = tuple[str, ...]


def name_of(label: Label) -> str:
    """A slash inside a part is escaped, or two labels could share a name."""
    return "/".join(re.sub(r"[\\/]", r"\\\g<0>", part) for part in label)


def label_of(name: str) -> Label:
    parts = re.findall(r"((?:\\.|[^\\/])*)/", f"{name}/", re.DOTALL)
    return tuple(re.sub(r"\\([\\/])", r"\1", part) for part in parts)
