"""A trust engine on Neo4j: rewire trust by rating similarity, predict ratings and predict trust.

Start with `connect`, which returns a `Graph`, or fit a model on a `Dataset` without a server.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trustgraph.errors import (
    BusyError,
    ClusterError,
    GraphError,
    InputError,
    NotFoundError,
    ServerError,
    TrustGraphError,
)
from trustgraph.version import __version__

__all__ = [
    "RRMC",
    "BusyError",
    "ClusterError",
    "Dataset",
    "Graph",
    "GraphError",
    "GraphSchema",
    "InputError",
    "LinkBlend",
    "NotFoundError",
    "PearsonKNN",
    "RatingBlend",
    "ServerError",
    "TrustGraphError",
    "TrustKNN",
    "UpTrust",
    "__version__",
    "complete",
    "connect",
    "evaluate",
    "load_model",
    "on_cluster",
    "rewire",
    "tune",
]

# Type checkers see only the imports, and so reject an unknown name. At run time each name is imported on first use,
# which keeps the start-up of a command short.
if TYPE_CHECKING:
    from trustgraph.client.graph import Graph, connect
    from trustgraph.data.dataset import Dataset
    from trustgraph.evaluation.evaluate import evaluate
    from trustgraph.evaluation.tune import tune
    from trustgraph.graph_schema import GraphSchema
    from trustgraph.models.knn.model import PearsonKNN, TrustKNN, UpTrust
    from trustgraph.models.link_blend.model import LinkBlend
    from trustgraph.models.rating_blend.model import RatingBlend
    from trustgraph.models.registry import load_model
    from trustgraph.models.rewiring import rewire
    from trustgraph.models.rrmc.model import RRMC
    from trustgraph.models.rrmc.solver import complete
    from trustgraph.models.runtime.dask_backend import on_cluster
else:
    _MODULE_BY_NAME = {
        "Dataset": "trustgraph.data.dataset",
        "Graph": "trustgraph.client.graph",
        "GraphSchema": "trustgraph.graph_schema",
        "connect": "trustgraph.client.graph",
        "rewire": "trustgraph.models.rewiring",
        "PearsonKNN": "trustgraph.models.knn.model",
        "TrustKNN": "trustgraph.models.knn.model",
        "UpTrust": "trustgraph.models.knn.model",
        "RatingBlend": "trustgraph.models.rating_blend.model",
        "complete": "trustgraph.models.rrmc.solver",
        "RRMC": "trustgraph.models.rrmc.model",
        "LinkBlend": "trustgraph.models.link_blend.model",
        "load_model": "trustgraph.models.registry",
        "on_cluster": "trustgraph.models.runtime.dask_backend",
        "evaluate": "trustgraph.evaluation.evaluate",
        "tune": "trustgraph.evaluation.tune",
    }

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'trustgraph' has no attribute {name!r}")
        return getattr(import_module(_MODULE_BY_NAME[name]), name)

    def __dir__() -> list[str]:
        return __all__
