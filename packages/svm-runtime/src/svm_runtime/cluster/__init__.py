"""Work on the Dask cluster that `joblib.parallel_config(backend="dask")` names.

Dask schedules the tasks, carries the data and redoes what a dead worker held. It is imported only
by programs that have imported it themselves.
"""

from svm_runtime.cluster.connection import Cluster, ClusterError, cluster_for, is_worth_a_cluster
from svm_runtime.cluster.placement import Blocks
from svm_runtime.cluster.tasks import map_tasks

__all__ = ["Blocks", "Cluster", "ClusterError", "cluster_for", "is_worth_a_cluster", "map_tasks"]
