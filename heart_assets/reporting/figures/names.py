"""Users' names, shortened and wrapped to fit a figure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from textwrap import wrap


def short(text: object, limit: int = 34) -> str:
    """One printable line. The middle goes, since long names often differ only at their ends."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    if len(line) <= limit:
        return line
    return f"{line[: limit - limit // 3 - 1]}…{line[-(limit // 3) :]}"


def shortened(names: Iterable[object], limit: int = 34) -> list[str]:
    """Each as by `short`, but names that differ never read the same."""
    whole = [short(name, len(str(name))) for name in names]
    alike = defaultdict(list)
    for name in dict.fromkeys(whole):
        alike[short(name, limit)].append(name)
    shown: dict[str, str] = {}
    for text, group in alike.items():
        texts = [text]
        if group[1:]:
            head = limit // 3
            shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
            start = max(head, len(list(shared)) - 3)
            texts = [f"{name[:head]}…{name[start:]}" for name in group]
            texts = [each if len(each) <= limit else f"{each[: limit - 1]}…" for each in texts]
        shown |= dict(zip(group, texts, strict=True))
    count, number = Counter(shown.values()), {name: at for at, name in enumerate(shown, 1)}
    return [
        shown[name] if count[shown[name]] == 1 else f"{short(name, limit - 4)} #{number[name]}"
        for name in whole
    ]


def _words(text: str, room: int) -> Iterator[str]:
    for word in re.findall(r"\([^()]{1,9}\) ?|[^ ]* ?", text):  # a unit stays whole
        yield from re.split("(?<=[_/])", word) if len(word.rstrip()) > room else [word]


def wrapped(texts: Iterable[str], room: int, lines: int = 3) -> list[str]:
    """Each on lines of `room` letters, after shortening it to about `lines` of them."""
    found = []
    for text in shortened(texts, room * lines):
        parts = [""]
        for word in _words(text, room):
            if parts[-1] and len(parts[-1] + word.rstrip()) > room:
                parts.append("")
            parts[-1] += word
        found.append("\n".join(line for part in parts for line in wrap(part, room)))
    return found
