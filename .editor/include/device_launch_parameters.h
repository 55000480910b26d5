// All that this header would declare is there already.
#include <cuda_runtime.h>
