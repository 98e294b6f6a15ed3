"""MkDocs hooks: serve the gallery and the examples from where they are, and set doctests as code.

Pages link to those files by their paths in the repository, so the links work there too.
"""

import re
from pathlib import Path

from markdown import Extension
from markdown.preprocessors import Preprocessor
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE = ("diagrams/*.svg", "examples/*.ipynb", "examples/paper/*.py", "examples/paper/*.png")


class Doctests(Preprocessor, Extension):
    def extendMarkdown(self, md):
        md.preprocessors.register(self, "doctests", priority=100)  # before fences are read

    def run(self, lines):
        text = re.sub(r"(?m)^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", "\n".join(lines))
        return text.split("\n")


def on_config(config):
    config.markdown_extensions.append(Doctests())


def on_files(files, config):
    for path in sorted(path for pattern in OUTSIDE for path in ROOT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=path))


def on_page_markdown(markdown, **_):
    return re.sub(r"\]\(\.\./((?:\.\./)*(?:diagrams|examples)/)", r"](\1", markdown)
