// A CUDA array, which here is plain device memory, row after row.
#pragma once
#include <cuda_runtime_api.h>

struct cudaArray {
    cudaPitchedPtr box;
    size_t element_bytes;
    cudaChannelFormatDesc format;
    cudaExtent extent;
};
