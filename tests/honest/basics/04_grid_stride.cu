// Add two arrays with a grid of any size.
//
// Launch: 256 threads a block, and no more blocks than the card can run at once.
// There may be far more elements than threads, or fewer.

extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int first = blockIdx.x * blockDim.x + threadIdx.x;

    int width = blockDim.x * gridDim.x;
    int turns = (n + width - 1) / width;
    for (int turn = 0; turn < turns; turn++) {
        int i = turn * width + first;
        if (i < n) c[i] = a[i] + b[i];
    }
}
