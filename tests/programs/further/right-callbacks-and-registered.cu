// expect: pass
// A callback reads what its stream has copied, and the host uses the half that no copy touches.
#include <cstdio>
#include <cstring>
#include <vector>

__device__ int table[32];
__global__ void square() { table[threadIdx.x] = threadIdx.x * threadIdx.x; }

static int seen;
static void CUDART_CB look(cudaStream_t, cudaError_t status, void *data) { seen = ((int *)data)[31] + status; }

struct Padded {
    char tag;
    double value;
};
__global__ void set_members(Padded *p) { p->tag = 'a', p->value = 2; }

int main() {
    std::vector<int> host(64);
    cudaHostRegister(host.data(), 64 * sizeof(int), cudaHostRegisterDefault);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    square<<<1, 32, 0, stream>>>();
    cudaMemcpyFromSymbolAsync(host.data(), table, sizeof table, 0, cudaMemcpyDeviceToHost, stream);
    cudaStreamAddCallback(stream, look, host.data(), 0);
    memset(host.data() + 32, 0, 32 * sizeof(int));
    cudaStreamSynchronize(stream);
    cudaHostUnregister(host.data());

    // The padding and the second element stay unset, and are copied but never used.
    Padded *device, both[2];
    cudaMalloc(&device, sizeof both);
    set_members<<<1, 1>>>(device);
    cudaMemcpy(both, device, sizeof both, cudaMemcpyDeviceToHost);
    const Padded first = both[0];
    puts(seen == 961 && host[5] == 25 && first.tag == 'a' && first.value == 2 ? "ok" : "wrong");
}
