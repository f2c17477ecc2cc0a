"""Takes the fenced blocks from the manual's pages. docs/building.md explains the markers."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKERS = {"file", "fails", "gpu", "needs", "covered by"}

FENCE = re.compile(
    r"^(?P<markers>(?: *<!--.*-->\n)*) *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<code>(?:.*\n)*?) *(?P=fence) *$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    markers: dict[str, str]
    lead: str  # the prose since the block before

    @property
    def needs(self) -> frozenset[str]:
        """Python modules, and "gpu"."""
        return frozenset(self.markers.get("needs", "").replace(",", " ").split()) | (self.markers.keys() & {"gpu"})


def blocks_of(name: str, text: str) -> list[Block]:
    blocks, end = [], 0
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start("fence")) + 1
        markers = dict(re.findall(r"<!-- *([^:]*?)(?:: *(.*?))? *-->", match["markers"]))
        assert markers.keys() <= MARKERS, f"{name}:{line} has an unknown marker; there are: {sorted(MARKERS)}"
        code = textwrap.dedent(match["code"])
        blocks.append(Block(f"{name}:{line}", match["language"].strip(), code, markers, text[end : match.start()]))
        end = match.end()
    assert "```" not in text[end:], f"{name} has a fence that is never closed"
    return blocks
