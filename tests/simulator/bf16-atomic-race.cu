// Atomics that are loops of compare-and-swap, whose first read only makes a guess. <<<2,64>>>.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__global__ void library_bf16(__nv_bfloat16* total) { atomicAdd(total, __nv_bfloat16(1.0f)); }
__global__ void library_bf16x2(__nv_bfloat162* total) { atomicAdd(total, __floats2bfloat162_rn(1, 1)); }
__global__ void library_half2(__half2* total) { atomicAdd(total, __floats2half2_rn(1, 1)); }
// The usual hand-written loop: the plain read only makes the first guess.
__global__ void by_hand(float* largest) {
    int* word = (int*)largest;
    int seen = *word, guess;
    do {
        guess = seen;
        seen = atomicCAS(word, guess, __float_as_int(fmaxf(__int_as_float(guess), threadIdx.x)));
    } while (seen != guess);
}
