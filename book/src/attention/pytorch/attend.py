"""Makes `attend` an operator of PyTorch, and compares it with PyTorch's own attention."""

# ANCHOR: load
import ctypes

import torch
from torch import Tensor

library = ctypes.CDLL("./attend.so")
library.attend_entry.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_int] * 5
library.attend_entry.restype = None
# ANCHOR_END: load


# ANCHOR: operator
@torch.library.custom_op("warpbook::attend", mutates_args=(), device_types="cuda")
def attend(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    for it in (q, k, v):
        if (it.dtype, it.shape, it.device) != (torch.bfloat16, q.shape, q.device):
            raise ValueError("q, k and v must be BF16, of one shape, and on one card")
    if q.dim() != 4 or q.shape[3] != 128:
        raise ValueError("the shape must be [batch, heads, tokens, 128]")

    # The kernel needs rows that follow one another, from a 16-byte boundary on.
    q, k, v = (it.contiguous() for it in (q, k, v))
    q, k, v = (it.clone() if it.data_ptr() % 16 else it for it in (q, k, v))
    out = torch.empty_like(q)

    with torch.cuda.device(q.device):
        current, default = torch.cuda.current_stream(), torch.cuda.default_stream()
        default.wait_stream(current)
        library.attend_entry(*(it.data_ptr() for it in (q, k, v, out)), *q.shape, causal)
        current.wait_stream(default)
    return out


@attend.register_fake
def shape_of_result(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    return q.new_empty(q.shape)
    # ANCHOR_END: operator


# ANCHOR: compare
if __name__ == "__main__":
    # A model makes [batch, tokens, heads, width], and swaps the two in the middle.
    q, k, v = torch.randn(3, 2, 1000, 8, 128, device="cuda").bfloat16().transpose(2, 3)
    theirs = torch.nn.functional.scaled_dot_product_attention

    for causal in (False, True):
        exact = theirs(q.double(), k.double(), v.double(), is_causal=causal)
        results = {"yours": attend(q, k, v, causal), "PyTorch's": theirs(q, k, v, is_causal=causal)}
        for name, result in results.items():
            error = (result - exact).norm() / exact.norm()
            print(f"causal={causal}: the error of {name} is {error:.4f}")
# ANCHOR_END: compare
