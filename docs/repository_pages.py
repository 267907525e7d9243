"""A MkDocs hook that brings the rest of the repository into the manual.

Pages link to READMEs and source files by relative paths, which work in a checkout but lead outside
`docs/`. Each file that is linked in this way becomes a page, and the link is pointed at that page.
The README becomes the front page.
"""

import posixpath
import re
import sys
from importlib import import_module
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
IN_NAVIGATION = {
    ROOT / "README.md": "index.md",
    ROOT / "CONTRIBUTING.md": "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md": "CHANGELOG.md",
}
OWN_HEADING = "{show_root_heading: true, show_root_full_path: false}"
# A fenced block matches first, so that what looks like a link inside it is left alone.
LINK = re.compile(r"^```.*?^```|(?<=\]\()(?!\w+:)(?P<target>[^)#\s]+)", re.M | re.S)


def on_files(files, config):
    """Add a page for each file that can be reached by links, and rewrite those links."""
    waiting = [*IN_NAVIGATION, *(Path(page.abs_src_path) for page in files.documentation_pages())]
    seen = set(waiting)
    while waiting:
        path = waiting.pop()
        text, targets = with_manual_links(path)
        if path.is_relative_to(DOCS):
            files.get_file_from_path(address(path)).content_string = text
        else:
            level = InclusionLevel.INCLUDED if path in IN_NAVIGATION else InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, address(path), content=text, inclusion=level))
        waiting += [target for target in targets - seen if not target.is_relative_to(DOCS)]
        seen |= targets
    return files


def on_page_markdown(markdown, **_):
    """Add the functions that mkdocstrings would miss because their module has the same name."""
    for package in re.findall(r"^::: ([\w.]+)$", markdown, re.M):
        exports = vars(import_module(package))
        for name in exports.get("__all__", ()):
            if f"{package}.{name}" in sys.modules and callable(exports[name]):
                markdown += f"\n\n::: {package}.{name}.{name}\n    options: {OWN_HEADING}"
    return markdown


def address(path):
    """Return a file's or a folder's place in the manual."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix().removeprefix(".").removesuffix(".md")
    return IN_NAVIGATION.get(path, f"repository/{name}.md")


def with_manual_links(path):
    """Return a path's page with its links rewritten, and the paths that they lead to."""
    folder, targets = path if path.is_dir() else path.parent, set()

    def rewrite(match):
        if not match["target"]:
            return match[0]
        target = (folder / match["target"]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            return match[0]  # MkDocs reports it.
        if (target / "README.md").is_file():
            target /= "README.md"
        targets.add(target)
        return posixpath.relpath(address(target), posixpath.dirname(address(path)) or ".")

    return LINK.sub(rewrite, as_markdown(path)), targets


def as_markdown(path):
    """Show a folder as a list of its files, and a source file as highlighted code."""
    if path.suffix == ".md":
        return path.read_text("utf-8")
    heading = f"# `{path.name}`\n\n`{path.relative_to(ROOT)}`\n"
    if path.is_dir():
        inside = [*path.glob("*.py"), *(file.parent for file in path.glob("*/__init__.py"))]
        return "\n".join([heading, *(f"- [`{each.name}`]({each.name})" for each in sorted(inside))])
    return f"{heading}\n`````{path.suffix[1:]}\n{path.read_text('utf-8')}\n`````\n"
