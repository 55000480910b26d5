// A gated layer: two products of one matrix, and the first decides how much of the second passes.
//
// With g the sum over p of x[i][p] * gate[j][p], and u that of x[i][p] * up[j][p], out[i][j] is
// u * g / (1 + exp(-g)). x is m x k, gate and up are n x k, and out is m x n, all in the card's
// memory. n and k are multiples of 8.

#include <cuda.h>
#include <cuda_bf16.h>

// TODO: write the kernel, and the function that launches it.

void gated_layer(const __nv_bfloat16* x, const __nv_bfloat16* gate, const __nv_bfloat16* up,
                 __nv_bfloat16* out, int m, int n, int k)
{
}
