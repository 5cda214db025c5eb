"""The public functions. They check arguments, and pass tensors to `cbgen.torch`, which uses none of them."""

from cbgen._dispatch import Request, classify, run
from cbgen._steps import Array


def apply(x: Array, request: Request, out: Array = None) -> Array:
    # torch.compile traces this function, and follows the import.
    if hasattr(x, "__torch_function__"):
        import cbgen.torch as tensors

        return tensors._apply(x, request, out)
    kind, x = classify(x)
    return run(kind, x, request, out)
