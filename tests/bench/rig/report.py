"""The results, as Markdown tables."""

from collections.abc import Iterable, Sequence


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n## {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"


def mb(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def judged(value: float, goal: float, shown: str | None = None) -> str:
    """A figure that should not pass its goal. Without `shown`, it is a ratio."""
    shown = shown or f"{value:.{3 if value < 0.1 else 2}f}"
    return shown if value <= goal else f"{shown} **missed**"
