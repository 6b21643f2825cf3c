"""Findings as text in a terminal, for `heart audit` and `heart init`."""

import io
import sys
from collections.abc import Iterable, Mapping
from typing import Any


def write_any_text() -> None:
    """A column name that the terminal cannot show must not end the command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def print_findings(findings: Iterable[Mapping[Any, Any]]) -> None:
    """Lines are not wrapped, so that they can be searched and their settings pasted."""
    for found in findings:
        print(f"  {found['severity']:<8}{found['kind']}: {found['message']}")
        if found["examples"]:
            print(f"          See: {found['examples']}")
        print(f"          Action: {found['action']}")
