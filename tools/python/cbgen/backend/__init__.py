"""The backend of `torch.compile(f, backend="cbgen")`: fused transforms, and Inductor for the rest."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.pattern_matcher import CallFunctionVarArgs, PatternMatcherPass, register_graph_pattern
from torch._inductor.virtualized import V

import cbgen.torch  # noqa: F401
from cbgen._steps import Array
from cbgen.backend._constants import RemakeConstants
from cbgen.backend._regions import fuse_graph
from cbgen.backend._views import join_views

__all__ = ["compile_graph"]

# The rules know these whole. Inductor would turn them into gathers, or into views of real numbers.
_KEPT_WHOLE = (
    *("roll", "unfold", "unfold_backward", "linalg_cross", "add", "angle", "polar", "sgn", "conj_physical"),
    *("_conj_physical", "reflection_pad1d", "reflection_pad2d", "replication_pad1d", "replication_pad2d"),
)


def _is_kept_whole(operator: Array) -> bool:
    return getattr(operator, "_opname", "") in _KEPT_WHOLE and operator.namespace == "aten"


def _decompose(operator: Array, match: Array, *arguments: object, **options: object) -> None:
    result = match.output_node().meta["val"]
    if operator._opname != "add" or result.is_complex():
        with V.set_fake_mode(result.fake_mode):
            match.replace_by_example(partial(operator, **options), arguments, run_functional_passes=False)


def _compile_part(module: Array, inputs: Sequence[object], **settings: Array) -> Array:
    """A forward or a backward graph. What no region took is decomposed as Inductor expects."""
    fuse_graph(module.graph, settings.get("is_backward", False))
    join_views(module.graph, inputs)
    rest = PatternMatcherPass()
    for operator in filter(_is_kept_whole, select_decomp_table()):
        register_graph_pattern(CallFunctionVarArgs(operator), pass_dict=rest)(partial(_decompose, operator))
    for part in module.modules():  # the bodies of torch.cond and its like too
        if isinstance(part, torch.fx.GraphModule):
            rest.apply(part.graph)
            part.recompile()
    return compile_fx_inner(module, inputs, **settings)


def compile_graph(
    module: Array, inputs: Sequence[object], mode: str | None = None, options: dict[str, Any] | None = None
) -> Array:
    """`mode` and `options` are Inductor's."""
    settings = torch._TorchCompileInductorWrapper(mode, options, None).config
    if not torch._inductor.config.joint_custom_post_pass:
        settings.setdefault("joint_custom_post_pass", RemakeConstants())
    decompositions = {key: rule for key, rule in select_decomp_table().items() if not _is_kept_whole(key)}
    # That cache's key leaves the backend out, so it would mix these graphs up with Inductor's own.
    with torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False):
        return compile_fx(module, inputs, _compile_part, settings, decompositions)
