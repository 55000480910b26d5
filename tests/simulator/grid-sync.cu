// Grid-wide synchronisation, which only a cooperative launch allows. <<<2,32>>>.
#include <cooperative_groups.h>
__global__ void swap(int* scratch, int* out) {
    auto grid = cooperative_groups::this_grid();
    scratch[grid.thread_rank()] = grid.thread_rank();
    grid.sync();  // <- swap
    out[grid.thread_rank()] = scratch[grid.size() - 1 - grid.thread_rank()];
}
