"""Imports run one way. The source is read rather than run, so an import inside a function counts too."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent

# A package may import from the layers after its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {""},  # the root package, whose public names come from all that follows
    {"client", "evaluation"},
    {"models", "server"},
    {"store", "pictures"},
    {"data"},
    {"graph_schema"},
    {"settings", "progress"},
    {"errors", "version"},
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "trustgraph").rglob("*.py")
}


def find_imports(module, with_annotations):
    """The modules of ours that this one imports, with or without those under `if TYPE_CHECKING`."""
    path = MODULES[module]
    package = ".".join(path.parent.relative_to(ROOT).parts)

    def iter_names(node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (name if (name := f"{source}.{alias.name}") in MODULES else source for alias in node.names)
        elif with_annotations or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from iter_names(child)

    return set(iter_names(ast.parse(path.read_bytes()))) & MODULES.keys()


def get_package(module):
    return module.partition(".")[2].partition(".")[0]


def test_imports_follow_the_layers():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    assert set(map(get_package, MODULES)) == depth.keys()
    violations = [
        f"{module} imports {other}"
        for module in MODULES
        for other in find_imports(module, with_annotations=True)
        if (get_package(module) != get_package(other) and depth[get_package(other)] <= depth[get_package(module)])
        or (get_package(module), get_package(other)) == ("models", "store")  # models work with no server
    ]
    assert not violations


def test_no_modules_import_each_other():
    graph = {module: find_imports(module, with_annotations=False) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()  # a CycleError names the modules
