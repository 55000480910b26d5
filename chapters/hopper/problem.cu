// The answers of the chapter `hopper`, in FP64, and the product as NVIDIA's library cuBLAS does it.

#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <vector>

using bf16 = __nv_bfloat16;

// A matrix whose values are widened once, and not at each use.
struct Matrix {
    std::vector<float> values;
    size_t columns;

    Matrix(const bf16* from, size_t rows, size_t columns) : values(from, from + rows * columns), columns(columns) {}
    const float* operator[](size_t row) const { return values.data() + row * columns; }
};

static double dot(const float* a, const float* b, int length)
{
    double sum = 0;
    for (int p = 0; p < length; p++) sum += double(a[p]) * b[p];
    return sum;
}

void multiply(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    Matrix left(a, m, k), right(b, n, k);
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j < n; j++) c[i * n + j] = bf16(dot(left[i], right[j], k));
}

void gated_layer(const bf16* x, const bf16* gate, const bf16* up, bf16* out, int m, int n, int k)
{
    Matrix inputs(x, m, k), gates(gate, n, k), ups(up, n, k);
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j < n; j++) {
            double g = dot(inputs[i], gates[j], k), u = dot(inputs[i], ups[j], k);
            out[i * n + j] = bf16(u * g / (1 + std::exp(-g)));
        }
}

void attend(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens, int width,
            int causal)
{
    size_t rows = size_t(batch) * heads * tokens;
    Matrix queries(q, rows, width), keys(k, rows, width), values(v, rows, width);
    for (size_t row = 0; row < rows; row++) {
        size_t first = row - row % tokens, seen = causal ? row % tokens + 1 : tokens;
        std::vector<double> scores(seen), sums(width);
        for (size_t j = 0; j < seen; j++) scores[j] = dot(queries[row], keys[first + j], width) / std::sqrt(width);

        double highest = *std::max_element(scores.begin(), scores.end()), total = 0;
        for (size_t j = 0; j < seen; j++) {
            double weight = std::exp(scores[j] - highest);
            total += weight;
            for (int i = 0; i < width; i++) sums[i] += weight * values[first + j][i];
        }
        for (int i = 0; i < width; i++) out[row * width + i] = bf16(sums[i] / total);
    }
}

#if defined(__CUDACC__) && !defined(ANSWER_ON_CARD)
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

// cuBLAS stores matrices by columns, so it is asked for c's transpose: b times a's transpose.
void baseline_cublas(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    static cublasHandle_t handle;
    static cublasStatus_t status = cublasCreate(&handle);
    float one = 1, zero = 0;
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a, CUDA_R_16BF, k,
                              &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_SUCCESS) return;
    fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
    exit(1);
}
#endif

// The rest gives the same answers at the sizes that a card times, where a CPU would take minutes.
#ifdef ANSWER_ON_CARD

// One element of a times b's transpose, for each thread of a block of 32 x 32.
__device__ static double dot_in_block(const bf16* a, const bf16* b, int m, int n, int k)
{
    __shared__ double left[32][33], right[32][33];
    size_t x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 32 + y, j = blockIdx.y * 32 + y;
    double sum = 0;
    for (int start = 0; start < k; start += 32) {
        left[y][x] = i < m && start + x < k ? float(a[i * k + start + x]) : 0;
        right[y][x] = j < n && start + x < k ? float(b[j * k + start + x]) : 0;
        __syncthreads();
        for (int p = 0; p < 32; p++) sum += left[y][p] * right[x][p];
        __syncthreads();
    }
    return sum;
}

// A plain product if there is no gate.
__global__ static void layer_exactly(const bf16* x, const bf16* gate, const bf16* up, bf16* out, int m, int n, int k)
{
    double result = dot_in_block(x, up, m, n, k);
    if (gate != nullptr) {
        double g = dot_in_block(x, gate, m, n, k);
        result *= g / (1 + exp(-g));
    }
    size_t i = blockIdx.x * 32 + threadIdx.y, j = blockIdx.y * 32 + threadIdx.x;
    if (i < m && j < n) out[i * n + j] = bf16(result);
}

void gated_layer_on_card(const bf16* x, const bf16* gate, const bf16* up, bf16* out, int m, int n, int k)
{
    layer_exactly<<<dim3(m / 32 + 1, n / 32 + 1), dim3(32, 32)>>>(x, gate, up, out, m, n, k);
}

void multiply_on_card(const bf16* a, const bf16* b, bf16* c, int m, int n, int k)
{
    gated_layer_on_card(a, nullptr, b, c, m, n, k);
}

// A warp takes 128 columns of one query's output.
__global__ static void attend_exactly(const bf16* q, const bf16* k, const bf16* v, bf16* out, int tokens, int width,
                                      bool causal)
{
    size_t row = blockIdx.x, first = row - row % tokens, end = causal ? row + 1 : first + tokens;
    int column = blockIdx.y * 128 + threadIdx.x;
    double highest = -INFINITY, total = 0, sums[4] = {}, scale = rsqrt(double(width));
    for (size_t key = first; key < end; key++) {
        double score = 0;
        for (int i = threadIdx.x; i < width; i += 32) score += float(q[row * width + i]) * float(k[key * width + i]);
        for (int d = 1; d < 32; d *= 2) score += __shfl_xor_sync(0xffffffff, score, d);

        // Of the old highest score and this one, the lower is scaled down and the higher is not.
        double lower = exp(-fabs(score - highest) * scale);
        double shrink = score > highest ? lower : 1, weight = score > highest ? 1 : lower;
        highest = fmax(highest, score);
        total = total * shrink + weight;
        for (int i = 0; i < 4; i++)
            if (column + 32 * i < width) sums[i] = sums[i] * shrink + weight * float(v[key * width + column + 32 * i]);
    }
    for (int i = 0; i < 4; i++)
        if (column + 32 * i < width) out[row * width + column + 32 * i] = bf16(sums[i] / total);
}

void attend_on_card(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens,
                    int width, int causal)
{
    int rows = batch * heads * tokens;
    if (rows > 0 && width > 0) attend_exactly<<<dim3(rows, (width + 127) / 128), 32>>>(q, k, v, out, tokens, width, causal);
}
#endif
