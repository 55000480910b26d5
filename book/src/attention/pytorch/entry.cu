// Gives `attend` a plain name, by which Python can find it.

#include <cuda_bf16.h>

void attend(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
            __nv_bfloat16* out, int batch, int heads, int tokens, int width, int causal);

extern "C" void attend_entry(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v,
                             __nv_bfloat16* out, int batch, int heads, int tokens, int width, int causal)
{
    attend(q, k, v, out, batch, heads, tokens, width, causal);
}
