"""Which rule, if any, can take a node of a graph."""

import os

import torch
from torch.fx import Node, map_arg

from cbgen._steps import Array
from cbgen._tensors import dtype_name
from cbgen.backend._arithmetic import UnfusedError
from cbgen.backend._expressions import Buffer
from cbgen.backend._operations import evaluate, has_rule
from cbgen.backend._stages import Work
from cbgen.backend._values import stored

DTYPES = ("bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128")
BEYOND_ATEN = ("prims.convert_element_type", "prims.rev", "cbgen.hadamard", "cbgen.signed_hadamard")
SHORT_SUM = 4
# Up to these, a thread for each result of a matrix product takes tens of microseconds.
LONGEST_ROW, MOST_TERMS = 128, 2**24


def tensor_of(node: Node) -> Array:
    value = node.meta.get("val")
    return value if isinstance(value, torch.Tensor) else None


def name_of(node: Node) -> str:
    """Of an operator whose arguments the rules understand: other namespaces reuse ATen's names."""
    if not isinstance(node.target, torch._ops.OpOverload):
        return ""
    name = str(node.target._opname)
    return name if node.target.namespace == "aten" or f"{node.target.namespace}.{name}" in BEYOND_ATEN else ""


def touches_complex(node: Node) -> bool:
    return any(x is not None and x.is_complex() for x in map(tensor_of, (node, *node.all_input_nodes)))


def example(size: Array) -> int:
    """The value that a symbolic integer had when the graph was traced. Asking for it adds no guard."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    if not isinstance(hint, int):
        raise UnfusedError("an argument or a size depends on the data")
    return hint


def _stand_in(node: Node, device: Array) -> object:
    x = tensor_of(node)
    if x is None:
        return example(node.meta.get("val"))
    if dtype_name(x.dtype) not in DTYPES or x.layout != torch.strided or x.device != device:
        raise UnfusedError(f"it has a {x.layout} tensor of {x.dtype} on {x.device}")
    return stored(Buffer(tuple(map(example, x.shape)), dtype_name(x.dtype)))


def _sum_rule(node: Node, name: str) -> str:
    x, axes = tensor_of(node.args[0]), node.args[1] if len(node.args) > 1 else None
    size = x.shape[axes[0]] if axes and len(axes) == 1 and x.dim() else None
    if isinstance(size, int) and 0 < size <= SHORT_SUM and x.element_size() > 2:
        return f"short_{name}"
    if not tensor_of(node).is_complex() or not x.dim():
        raise UnfusedError("Inductor does real sums")
    return name


def _check_product(a: Array, b: Array) -> None:
    """Interleaved matrices, such as one for each mode of a spectrum, cost cuBLAS a copy of each factor."""
    if not a.is_complex() or not all(isinstance(n, int) for x in (a, b) for n in (*x.shape, *x.stride())):
        raise UnfusedError("its matrices are real, or vary in size")
    if not (a.shape[2] <= LONGEST_ROW and 0 < a.numel() * b.shape[2] <= MOST_TERMS):
        raise UnfusedError("its matrices are large or empty")
    if not any(x.shape[0] > 1 and x.stride(0) == 1 for x in (a, b)):
        raise UnfusedError("its matrices are not interleaved")


def rule_for(node: Node) -> str:
    """Tries the rule on stand-ins, and raises UnfusedError where there is none or it refuses."""
    name, result = name_of(node), tensor_of(node)
    if not name or not has_rule(name) or result is None:
        raise UnfusedError("no rule covers it")
    if not (result.is_cuda or (result.is_cpu and os.environ.get("CBGEN_DEVICE", "").lower() == "host")):
        raise UnfusedError(f"its tensors are on {result.device}")
    _stand_in(node, result.device)
    arguments, options = map_arg((node.args, node.kwargs), lambda given: _stand_in(given, result.device))
    if name == "bmm":
        _check_product(*map(tensor_of, node.args))
    name = _sum_rule(node, name) if name in ("sum", "mean") else name
    evaluate(Work(), name, dtype_name(result.dtype), list(arguments), dict(options))
    return name
