// The scores of one head, on tensor cores: scores[i][j] is the dot product of query i and key j,
// times SCALE. A warp takes 16 queries and 16 keys.
//
// q and k are [tokens][width], and start on a 16-byte boundary. The width must be 128.

#include <cuda_bf16.h>

#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails, and names the call's line.
#define CHECK(call) check(call, __LINE__)
static void check(cudaError_t result, int line)
{
    if (result == cudaSuccess) return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(result));
    exit(1);
}

typedef __nv_bfloat16 bf16;
constexpr int WIDTH = 128;
constexpr float SCALE = 0.08838835f;  // 1 / sqrt(WIDTH)
constexpr int WARPS = 4, BLOCK = 32 * WARPS;

// 16 x 16 values, spread over a warp. Each lane holds four parts, and a part is two neighbours in
// a row. A Square has BF16 values, with the left one in a part's lower half. Sums has floats.
struct Square { unsigned parts[4]; };
struct Sums { float2 parts[4]; };

// Where this lane's part lies among the 16 x 16.
__device__ int row_of(int part) { return threadIdx.x % 32 / 4 + part % 2 * 8; }
__device__ int column_of(int part) { return threadIdx.x % 4 * 2 + part / 2 * 8; }

// Adds to sums[r][c] the dot product of a's row r and b's row c. The whole warp must call it.
__device__ void multiply(Sums& sums, Square a, Square b)
{
    for (int side = 0; side < 2; side++) {  // One instruction makes 16 x 8 sums.
        float2 &upper = sums.parts[2 * side], &lower = sums.parts[2 * side + 1];
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
            : "r"(a.parts[0]), "r"(a.parts[1]), "r"(a.parts[2]), "r"(a.parts[3]),
              "r"(b.parts[side]), "r"(b.parts[side + 2]));
    }
}

// The square whose first value is at `corner`, in an array with rows of WIDTH values. If only
// `left` rows exist, the last of them stands in for the others.
__device__ Square load_square(const bf16* corner, int left)
{
    Square square = {};
    // TODO: load this lane's four parts, each as one `unsigned`.
    // BEGIN SOLUTION
    for (int part = 0; part < 4; part++) {
        int row = min(row_of(part), left - 1);
        square.parts[part] = *(const unsigned*)(corner + row * WIDTH + column_of(part));
    }
    // END SOLUTION
    return square;
}

__global__ void score_squares(const bf16* q, const bf16* k, float* scores, int tokens)
{
    int first_query = blockIdx.y * 16, first_key = (blockIdx.x * WARPS + threadIdx.x / 32) * 16;
    if (first_key >= tokens) return;  // The whole warp leaves together.

    Sums sums = {};
    // TODO: multiply squares of q and k along the whole width. Then store this lane's eight sums,
    // or those of them that exist, times SCALE.
    // BEGIN SOLUTION
    for (int column = 0; column < WIDTH; column += 16)
        multiply(sums, load_square(q + first_query * WIDTH + column, tokens - first_query),
                 load_square(k + first_key * WIDTH + column, tokens - first_key));

    for (int part = 0; part < 4; part++) {
        int query = first_query + row_of(part), key = first_key + column_of(part);
        if (query >= tokens) continue;
        float* row = scores + (size_t)query * tokens;
        if (key < tokens) row[key] = sums.parts[part].x * SCALE;
        if (key + 1 < tokens) row[key + 1] = sums.parts[part].y * SCALE;
    }
    // END SOLUTION
}

void score_all(const __nv_bfloat16* q, const __nv_bfloat16* k, float* scores, int tokens, int width)
{
    if (width != WIDTH) {
        fprintf(stderr, "the width is %d, and must be %d\n", width, WIDTH);
        exit(1);
    }
    if (tokens == 0) return;
    int squares = (tokens + 15) / 16;
    score_squares<<<dim3((squares + WARPS - 1) / WARPS, squares), BLOCK>>>(q, k, scores, tokens);
    CHECK(cudaGetLastError());
}
