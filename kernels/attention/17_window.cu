// Attention in a sliding window: query i sees the keys from i - window + 1 to i, or those of them
// that exist.
//
// All four arrays are [batch][heads][tokens][width], and start on a 16-byte boundary. The width
// must be 128. The window is at least 1.

#include <cuda_bf16.h>

// TODO: write the kernel, and the function that launches it.

void attend_window(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
                   __nv_bfloat16* out, int batch, int heads, int tokens, int width, int window)
{
}
