// What the calls for tensor maps and clusters return. Each line has the result, and then the last error.
#include "common.h"

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
static void show(const char *call, int returned) { printf("%3d %3d %s\n", returned, cudaGetLastError(), call); }

__global__ void plain() {}
__global__ void later() {}
__global__ void __cluster_dims__(2) pairs() {}
__global__ void __cluster_dims__() some() {}
__global__ void __launch_bounds__(128, 1, 2) at_most_two() {}

struct Map {
    char *address;
    int type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32, rank = 2, interleave = 0, swizzle = 0, promotion = 0, fill = 0;
    cuuint64_t sizes[6] = {64, 64, 1, 1, 1, 1}, strides[5] = {256, 16384, 16384, 16384, 16384};
    cuuint32_t box[6] = {16, 16, 1, 1, 1, 1}, steps[6] = {1, 1, 1, 1, 1, 1};
    CUtensorMap room[2], *result = room;
    cuuint64_t *given_strides = strides;
    cuuint32_t *given_steps = steps;

    int encode() {
        return encoder()(result, CUtensorMapDataType(type), rank, address, sizes, given_strides, box, given_steps,
                         CUtensorMapInterleave(interleave), CUtensorMapSwizzle(swizzle), CUtensorMapL2promotion(promotion),
                         CUtensorMapFloatOOBfill(fill));
    }
};
#define MAP(...) { Map m{array}; __VA_ARGS__; show(#__VA_ARGS__, m.encode()); }

static void tensor_maps() {
    alignas(16) static char host[16384];
    char *array = (char *)blank(16384);
    MAP(m.rank = 2)
    MAP(m.rank = 0)
    MAP(m.rank = 5)
    MAP(m.rank = 6)
    MAP(m.result = (CUtensorMap *)((char *)m.room + 16))
    MAP(m.type = 13)
    MAP(m.type = 99)
    MAP(m.address = nullptr)
    MAP(m.address = host)
    MAP(m.address += 8)
    MAP(m.address += 16, m.sizes[1] = 8)
    MAP(m.sizes[0] = 0)
    MAP(m.sizes[1] = 1ull << 32)
    MAP(m.sizes[1] = (1ull << 32) + 1)
    MAP(m.strides[0] = 0)
    MAP(m.strides[0] = 64)
    MAP(m.strides[0] = 260)
    MAP(m.strides[0] = 1ull << 40)
    MAP(m.box[1] = 0)
    MAP(m.box[1] = 256)
    MAP(m.box[1] = 257)
    MAP(m.box[0] = 6)
    MAP(m.box[0] = 256, m.box[1] = 227)
    MAP(m.box[0] = 256, m.box[1] = 228)
    MAP(m.box[0] = 256, m.box[1] = 229)
    MAP(m.box[0] = 256, m.box[1] = 256)
    MAP(m.steps[0] = 0)
    MAP(m.steps[0] = 2)
    MAP(m.steps[1] = 0)
    MAP(m.steps[1] = 8)
    MAP(m.steps[1] = 9)
    MAP(m.interleave = 1)
    MAP(m.interleave = 3)
    MAP(m.swizzle = 1)
    MAP(m.swizzle = 2)
    MAP(m.swizzle = 3)
    MAP(m.swizzle = 3, m.box[0] = 36)
    MAP(m.swizzle = 4)
    MAP(m.swizzle = 99)
    MAP(m.promotion = 3)
    MAP(m.promotion = 4)
    MAP(m.fill = 1)
    MAP(m.fill = 2)
    MAP(m.fill = 1, m.type = CU_TENSOR_MAP_DATA_TYPE_INT32)
    MAP(m.rank = 1, m.given_strides = nullptr)
    MAP(m.given_strides = nullptr)
    MAP(m.given_steps = nullptr)
    MAP(m.result = nullptr)
    cudaFree(array);
}

static void entry_points() {
    void *function;
    cudaDriverEntryPointQueryResult status;
    SHOW(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, 0, &status));
    SHOW(10 * status + (function != nullptr));
    SHOW(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 11000, 0, &status));
    SHOW(10 * status + (function != nullptr));
    SHOW(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 99000, 0, &status));
    SHOW(cudaGetDriverEntryPointByVersion("TensorMapEncodeTiled", &function, 12000, 0, &status));
    SHOW(10 * status + (function != nullptr));
}

struct Config : cudaLaunchConfig_t {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};

    Config(dim3 grid) : cudaLaunchConfig_t{grid, dim3(32)} {}
    Config(dim3 grid, dim3 cluster) : cudaLaunchConfig_t{grid, dim3(32), 0, nullptr, &attribute, 1} {
        attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    }
};

static int launch(void (*kernel)(), const Config &config) { return cudaLaunchKernelEx(&config, kernel); }

// How many fit differs from card to card, so only whether any does is shown.
static int fit(void (*kernel)(), const Config &config) {
    int clusters = 0;
    const int error = cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
    return error ? error : -(clusters > 0);
}

static int largest(void (*kernel)(), const Config &config) {
    int size = 0;
    const int error = cudaOccupancyMaxPotentialClusterSize(&size, kernel, &config);
    return error ? error : -size;
}

static int cluster_attributes(void (*kernel)()) {
    cudaFuncAttributes of;
    cudaFuncGetAttributes(&of, kernel);
    return 1000 * of.nonPortableClusterSizeAllowed + 100 * of.clusterDimMustBeSet + 10 * of.requiredClusterWidth +
           of.requiredClusterHeight;
}

static void clusters() {
    SHOW(launch(plain, {8, 8}));
    SHOW(launch(plain, {9, 3}));
    SHOW(launch(plain, {7, 2}));
    SHOW(launch(plain, {dim3(4, 3), dim3(2, 2)}));
    SHOW(launch(plain, {4, 0}));
    SHOW(launch(plain, {4, dim3(0, 0, 0)}));
    SHOW(launch(plain, {0, 2}));
    SHOW(launch(plain, {16, 16}));
    SHOW(launch(pairs, {4}));
    SHOW(launch(pairs, {3}));
    SHOW((pairs<<<3, 32>>>(), cudaPeekAtLastError()));
    SHOW(launch(pairs, {4, 2}));
    SHOW(launch(pairs, {4, 4}));
    SHOW(launch(pairs, {4, 1}));
    SHOW(launch(some, {4}));
    SHOW(launch(some, {4, 2}));
    SHOW(launch(at_most_two, {4, 2}));
    SHOW(launch(at_most_two, {4, 4}));
    SHOW(fit(plain, {4, 2}));
    SHOW(fit(plain, {3, 2}));
    SHOW(fit(plain, {4}));
    SHOW(fit(plain, {16, 16}));
    SHOW(fit(pairs, {4}));
    SHOW(fit(pairs, {4, 4}));
    SHOW(largest(plain, {16}));
    SHOW(largest(pairs, {16}));
    SHOW(largest(at_most_two, {16}));
    SHOW(cluster_attributes(plain));
    SHOW(cluster_attributes(pairs));
    SHOW(cluster_attributes(some));

    SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    SHOW(cluster_attributes(plain));
    SHOW(launch(plain, {16, 16}));
    SHOW(launch(plain, {32, 32}));
    SHOW(largest(plain, {16}));
    SHOW(cudaFuncSetAttribute(pairs, cudaFuncAttributeRequiredClusterWidth, 4));
    SHOW(cudaFuncSetAttribute(later, cudaFuncAttributeRequiredClusterWidth, 2));
    SHOW(launch(later, {4}));
    SHOW(cudaFuncSetAttribute(later, cudaFuncAttributeRequiredClusterHeight, 1));
    SHOW(cudaFuncSetAttribute(later, cudaFuncAttributeRequiredClusterDepth, 1));
    SHOW(cluster_attributes(later));
    SHOW(launch(later, {4}));
    SHOW(launch(later, {3}));
    SHOW(launch(later, {4, 4}));
    SHOW(cudaDeviceSynchronize());
}

static void limits() {
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    SHOW(10 * device.major + device.minor);
    SHOW(device.clusterLaunch);
    SHOW(device.sharedMemPerBlockOptin);
    SHOW(device.sharedMemPerMultiprocessor);
    SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 * 1024 + 1));
    SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 * 1024));
    int blocks;
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 128, 100 * 1024), blocks));
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 128, 227 * 1024), blocks));
    SHOW((plain<<<1, 32, 227 * 1024>>>(), cudaDeviceSynchronize()));
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    entry_points();
    clusters();
    limits();
    tensor_maps();
}
