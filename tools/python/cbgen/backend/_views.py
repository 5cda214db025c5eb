"""Shortens the chains of complex views that regions leave. Inductor calls PyTorch for each of their links."""

from collections.abc import Sequence
from operator import getitem

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, Node

from cbgen._steps import Array
from cbgen.backend._eligible import name_of
from cbgen.backend._runtime import region

KEEP_THE_START = ("view", "permute", "squeeze", "unsqueeze", "alias")


def _is_fixed(x: Array) -> bool:
    is_complex = isinstance(x, torch.Tensor) and x.is_complex() and x.layout == torch.strided
    return is_complex and all(isinstance(n, int) for n in (*x.shape, *x.stride()))


def _viewed(node: Node, base: Array) -> Array:
    """None where the view has become a copy, because a region gave its base other strides."""
    with unset_fake_temporarily():
        try:
            return node.target(torch.empty_strided(base.shape, base.stride(), device="meta"), *node.args[1:])
        except RuntimeError:
            return None


def join_views(graph: Graph, inputs: Sequence[object]) -> None:
    """A chain becomes one view if it starts where strides are certain: at an input or a region's result."""
    starts = dict(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
    for node in graph.find_nodes(op="call_function", target=getitem):
        if node.args[0].target is region:
            starts[node] = node.meta["val"]
    known = {node: (node, x) for node, x in starts.items() if _is_fixed(x)}
    for node in graph.nodes:
        is_link = name_of(node) in KEEP_THE_START and len(node.all_input_nodes) == 1 and not node.kwargs
        if is_link and node.args[0] in known and torch.dtype not in map(type, node.args):
            start, base = known[node.args[0]]
            if (view := _viewed(node, base)) is not None:
                known[node] = start, view
                node.target, node.args = (
                    torch.ops.aten.as_strided.default,
                    (start, [*view.shape], view.stride()),
                )
    for node in reversed(known):
        if not node.users and node not in starts:
            graph.erase_node(node)
