"""The errors that a user can cause. Each message names the cause and the remedy."""


class TrustGraphError(Exception):
    """The base class of all errors that trustgraph raises."""


class InputError(TrustGraphError, ValueError):
    """A file, table, id or setting is invalid. Nothing was changed."""


class NotFoundError(InputError):
    """A user or item id is not in the graph or the data set."""


class ServerError(TrustGraphError):
    """Neo4j cannot be downloaded, started or reached, or it rejected a transaction."""


class ClusterError(TrustGraphError):
    """The Dask cluster is unreachable, or it lost a task."""


class GraphError(TrustGraphError):
    """The graph contains data that prevents the operation."""


class BusyError(TrustGraphError):
    """Another job holds the job lock."""
