"""The imports that import-linter cannot see: modules that load when their package is asked."""

import ast

import networkx as nx

from tests.corpus import ROOT


def parsed(pattern):
    for path in (ROOT / "markovcat").rglob(pattern):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        yield name, ast.parse(path.read_text(encoding="utf-8"))


def imported(tree):
    """The source of each name that a file imports anywhere, be it only for types."""
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return [(node.module, alias.name) for node in statements for alias in node.names]


def uses():
    modules = dict(parsed("*.py"))
    lazy = {
        f"{package}.{name}": f"{package}.{source}"
        for package, stub in parsed("*.pyi")
        for source, name in imported(stub)
        if source
    }

    def home(dotted):
        while dotted and dotted not in modules and dotted not in lazy:
            dotted = dotted.rpartition(".")[0]
        return dotted if dotted in modules else lazy.get(dotted)

    for module, tree in modules.items():
        names = {name: f"{source}.{name}" for source, name in imported(tree)}
        used = [f"{source}.{name}" for source, name in imported(tree)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute):
                first, _, rest = ast.unparse(node).partition(".")
                used += [f"{names[first]}.{rest}"] if first in names else []
        yield from ((module, found) for found in map(home, used) if found not in (None, module))


def test_no_files_use_each_other_in_a_circle():
    graph = nx.DiGraph(uses())
    assert graph.has_edge("markovcat.causal.model", "markovcat.causal.fixing")  # a lazy use
    assert [part for part in nx.strongly_connected_components(graph) if len(part) > 1] == []
