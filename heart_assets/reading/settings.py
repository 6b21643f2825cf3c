"""Values spelled as a study file spells them, for writing one and for advice in messages."""

from typing import Any

import tomlkit


def toml_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        pairs = (f"{toml_value(name)} = {toml_value(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    # tomlkit would write ESC as \e, which only TOML 1.1 knows.
    if isinstance(value, str) and not value.isprintable():
        escaped = (
            sign if sign.isprintable() and sign not in '"\\' else f"\\U{ord(sign):08X}"
            for sign in value
        )
        return f'"{"".join(escaped)}"'
    return tomlkit.item(value).as_string()


def setting(name: str, value: Any) -> str:
    """A line of a study file. Some keys take one value bare."""
    if name in ("positive", "horizon", "competing") and len(value) == 1:
        value = value[0]
    return f"{name} = {toml_value(value)}"
