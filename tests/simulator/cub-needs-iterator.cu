// CUB's look-back includes <iterator>.
#include <cub/agent/single_pass_scan_operators.cuh>
__global__ void start(cub::ScanTileState<int> tiles) { tiles.InitializeStatus(4); }
