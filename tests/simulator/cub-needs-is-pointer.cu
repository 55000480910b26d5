// CUB uses std::is_pointer without including <type_traits>.
#include <cub/warp/warp_reduce.cuh>
__global__ void seven(int* out) {
    __shared__ cub::WarpReduce<int, 7>::TempStorage room;
    int sum = cub::WarpReduce<int, 7>(room).Sum(1);
    if (threadIdx.x == 0) *out = sum;
}
