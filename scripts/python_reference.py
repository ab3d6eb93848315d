"""Writes the reference of the Python calls as Markdown, from the installed package's docstrings.

python scripts/python_reference.py > docs/python-reference.md
"""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

Documented = Any

HEADER = """\
# Python reference

This page is made from the docstrings by `scripts/python_reference.py`. [Python](python.md) says
what all calls have in common."""

#: Each chapter has the public names that these modules define.
CHAPTERS = {
    "Imaging": "_imaging _predict _selfcal _images _observations",
    "Gridding": "_wstacking _wprojection",
    "Rules": "_jit",
    "Filters": "_filters _separable",
    "Histograms": "_histograms _binned_statistics",
    "Sparse grids": "_sparse_grid _sparse_field",
    "Diffusion": "_diffusion _tortuosity",
    "Compression and stores": "_codec hdf5 numcodecs zarr",
}
STORES = {"hdf5": "Filter", "numcodecs": "Tilework", "zarr": "TileworkCodec"}


def call_of(name: str, thing: Documented) -> str:
    """Return how a thing is called, without the annotations, which its docstring puts in words."""
    function = vars(thing).get("__init__") if inspect.isclass(thing) else thing
    if not inspect.isfunction(function) or function.__code__.co_filename == "<string>":
        return name  # It is a result, or a class of the compiled module.
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace("slice(None, None, None)", "slice(None)")


def joined(text: str) -> str:
    return " ".join(text.replace("``", "`").split())


def markdown_of(docstring: str) -> Iterator[str]:
    """Yield the paragraphs of a docstring in NumPy's style."""
    opening, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    for title, body in zip(["", *sections[::2]], [opening, *sections[1::2]], strict=True):
        if title:
            yield f"*{title}*"
        if title in ("Parameters", "Returns", "Attributes", "Raises", "Warns"):
            items = []
            for head, meaning in re.findall(r"^(\S.*)\n?((?: .*\n?)*)", body, flags=re.MULTILINE):
                names, _, kind = head.partition(" : ")
                label = f"`{names}` ({joined(kind)})" if kind else joined(names)
                items.append(f"- {label}: {joined(meaning)}" if meaning else f"- {label}")
            yield "\n".join(items)
        else:
            for paragraph in body.strip().split("\n\n"):
                is_code = paragraph.startswith((">>>", " "))
                yield f"```\n{paragraph}\n```" if is_code else joined(paragraph)


def entry(name: str, thing: Documented, level: int) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if (call := call_of(name, thing)) != name:
        yield f"`{call}`"
    yield from markdown_of(inspect.cleandoc(thing.__doc__))
    public = [each for each in vars(thing) if each[0] != "_"] if inspect.isclass(thing) else []
    members = {each: getattr(thing, each) for each in public if getattr(thing, each).__doc__}
    if properties := {key: each for key, each in members.items() if isinstance(each, property)}:
        yield "*Properties*"
        yield "\n".join(f"- `{k}`: {joined(each.__doc__ or '')}" for k, each in properties.items())
    for member, value in members.items():
        if inspect.isfunction(value) or inspect.ismethod(value):
            yield from entry(f"{name}.{member}", value, level + 1)


def reference() -> str:
    tilework = import_module("tilework")
    things = {name: getattr(tilework, name) for name in tilework.__all__}
    things |= {f"{m}.{name}": getattr(getattr(tilework, m), name) for m, name in STORES.items()}
    paragraphs = [HEADER]
    for title, modules in CHAPTERS.items():
        paragraphs.append(f"## {title}")
        for module in modules.split():
            for name in [n for n in things if things[n].__module__.split(".")[1:2] == [module]]:
                paragraphs += entry(name, things.pop(name), 3)
    paragraphs.append("## The rest")
    for name, thing in things.items():
        paragraphs += entry(name, thing, 3)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
