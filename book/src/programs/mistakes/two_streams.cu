__global__ void fill(int* v) { v[threadIdx.x] = 1; }
__global__ void twice(int* v) { v[threadIdx.x] *= 2; }

int main()
{
    int* v;
    cudaMalloc(&v, 32 * sizeof(int));
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    fill<<<1, 32, 0, first>>>(v);
    twice<<<1, 32, 0, second>>>(v);
    cudaFree(v);
}
