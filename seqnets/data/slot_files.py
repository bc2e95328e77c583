"""A folder laid out as ATIS and SNIPS are: seq.in, seq.out and perhaps label, line for line."""

from collections.abc import Iterator
from pathlib import Path

from seqnets.data import files
from seqnets.data.sentences import Placed, Sentence, split_tokens
from seqnets.messages import UserError

NAMES = ("seq.in", "seq.out", "label")


def role(path: Path) -> str | None:
    """Which of the three a file is. Notepad adds .txt unasked."""
    name = path.name.lower().removesuffix(".gz").removesuffix(".txt")
    return name if name in NAMES else None


def read_inputs(folder: Path, encoding: str) -> list[str | list[str]]:
    paths = _find(folder)
    if "seq.out" in paths:  # only the tags show for sure where tokens end
        return [sentence.tokens for _, sentence in read(folder, encoding)]
    lines = [line.strip() for _, line in files.numbered_lines(paths["seq.in"], encoding)]
    # Chinese with no spaces has yet to be cut into tokens.
    return [line.split() if line.isascii() or line.split()[1:] else line for line in lines]


def _find(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in files.children(folder):
        if (name := role(path)) and paths.setdefault(name, path) != path:
            raise UserError(f"Both {paths[name]} and {path} look like {name}; keep one.")
    return paths


def read(folder: Path, encoding: str) -> Iterator[Placed]:
    paths = _find(folder)
    for name in NAMES[:2]:
        if name not in paths:
            raise UserError(f"{folder} lacks {name}: seq.in holds tokens, and seq.out their tags.")
    lines = {name: dict(files.numbered_lines(path, encoding)) for name, path in paths.items()}
    for number in sorted(set().union(*lines.values())):
        for name, path in paths.items():
            if number not in lines[name]:
                raise UserError(
                    f"{path}, line {number} is empty or missing. "
                    f"{' and '.join(paths)} must match line for line."
                )
        place, tags = f"{paths['seq.out']}, line {number}", lines["seq.out"][number].split()
        tokens = split_tokens(lines["seq.in"][number], len(tags))
        if len(tokens) != len(tags):
            raise UserError(f"{place} has {len(tags)} tags, but seq.in has {len(tokens)} tokens.")
        intent = lines["label"][number].strip() if "label" in lines else None
        yield place, Sentence(tokens, tags, intent)
