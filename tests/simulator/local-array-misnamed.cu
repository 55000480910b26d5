// The common idiom of a 16-byte load into a local array. <<<1,32>>>.
// Strictly it needs alignas(16); optimised, the array is in registers and nothing is wrong.
__global__ void pack(float* in, float* out) {
    float part[4];
    *(float4*)part = ((float4*)in)[threadIdx.x];
    out[threadIdx.x] = part[0] + part[1] + part[2] + part[3];
}
__global__ void pack_two(float* in, float* out) {
    float total[1] = {0};
    float part[4];
    *(float4*)part = ((float4*)in)[threadIdx.x];
    for (int i = 0; i < 4; i++) total[0] += part[i];
    out[threadIdx.x] = total[0];
}
