"""The only place that imports DGL, which needs three things settled first."""

import os
import sys
import types
import warnings

# Without a backend named, DGL prints a notice and writes a settings file into the home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")
# DGL loads GraphBolt, a binary built for old versions of torch. Nothing here uses it.
sys.modules.setdefault("dgl.graphbolt", types.ModuleType("dgl.graphbolt"))

with warnings.catch_warnings(
    action="ignore", category=SyntaxWarning
):  # Its docstrings have stray backslashes.
    import dgl
    from dgl import DGLGraph
    from dgl.nn.pytorch import GATConv

__all__ = ["DGLGraph", "GATConv", "dgl"]
