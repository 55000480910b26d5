// The answers of the chapter `attention`. All sums are doubles, and only a result is rounded.

#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <vector>

typedef __nv_bfloat16 bf16;

void gate(const bf16* a, const bf16* b, bf16* out, int n)
{
    for (int i = 0; i < n; i++) {
        float x = a[i];
        out[i] = bf16(x / (1 + std::exp(-x)) * float(b[i]));
    }
}

// Moves rows far up and down in turn. The exponentials of one then overflow, those of the next are
// all 0, and the squares of both lose the digits that a variance needs.
void move_rows(float* in, int rows, int columns)
{
    const float moves[] = {300, -300, 0};
    for (size_t row = 0; row < rows; row++)
        for (int i = 0; i < columns; i++) in[row * columns + i] += moves[row % 3];
}

void softmax(const float* in, float* out, int rows, int columns)
{
    for (int row = 0; row < rows && columns > 0; row++, in += columns, out += columns) {
        float top = *std::max_element(in, in + columns);
        double sum = 0;
        for (int i = 0; i < columns; i++) sum += out[i] = std::exp(in[i] - top);
        for (int i = 0; i < columns; i++) out[i] /= sum;
    }
}

void layer_norm(const float* in, const float* gain, const float* bias, float* out, int rows, int columns)
{
    for (int row = 0; row < rows; row++, in += columns, out += columns) {
        double sum = 0, squares = 0;
        for (int i = 0; i < columns; i++) sum += in[i];
        double mean = sum / columns;
        for (int i = 0; i < columns; i++) squares += (in[i] - mean) * (in[i] - mean);
        double scale = 1 / std::sqrt(squares / columns + 1e-5);
        for (int i = 0; i < columns; i++) out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
    }
}

void project(const unsigned* words, const bf16* scales, const bf16* x, float* y, int rows, int columns)
{
    std::vector<float> xs(x, x + columns);
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (int first = 0; first + 32 <= columns; first += 32) {
            size_t at = row * columns + first;
            double group = 0;
            for (int i = 0; i < 32; i++) {
                int number = words[(at + i) / 8] >> i % 8 * 4 & 15;
                group += (number - 8) * xs[first + i];
            }
            sum += group * float(scales[at / 32]);
        }
        y[row] = sum;
    }
}

static double score(const float* query, const float* key, int width)
{
    double dot = 0;
    for (int i = 0; i < width; i++) dot += (double)query[i] * key[i];
    return dot / std::sqrt(width);
}

static std::vector<float> as_floats(const bf16* rows, size_t count, int width)
{
    return std::vector<float>(rows, rows + count * width);
}

void score_all(const bf16* q, const bf16* k, float* scores, int tokens, int width)
{
    auto queries = as_floats(q, tokens, width), keys = as_floats(k, tokens, width);
    for (size_t i = 0; i < tokens; i++)
        for (size_t j = 0; j < tokens; j++)
            scores[i * tokens + j] = score(&queries[i * width], &keys[j * width], width);
}

// One query's output, from `count` keys and values.
static void attend_one(const float* query, const float* keys, const float* values, bf16* out, int count, int width)
{
    std::vector<double> scores(count), mixed(width);
    double top = -INFINITY, sum = 0;
    for (size_t j = 0; j < count; j++) top = std::max(top, scores[j] = score(query, keys + j * width, width));
    for (size_t j = 0; j < count; j++) {
        double weight = std::exp(scores[j] - top);
        sum += weight;
        for (int i = 0; i < width; i++) mixed[i] += weight * values[j * width + i];
    }
    for (int i = 0; i < width; i++) out[i] = bf16(mixed[i] / sum);
}

// A query sees `before` keys before its own, and `after` keys after it.
static void attend_near(const bf16* q, const bf16* k, const bf16* v, bf16* out, int heads, int tokens, int width,
                        int before, int after)
{
    size_t rows = (size_t)heads * tokens;
    auto queries = as_floats(q, rows, width), keys = as_floats(k, rows, width), values = as_floats(v, rows, width);
    for (size_t row = 0; row < rows; row++) {
        int query = row % tokens, first = std::max(query - before, 0), last = std::min(query + after, tokens - 1);
        size_t start = (row - query + first) * width;
        attend_one(&queries[row * width], &keys[start], &values[start], out + row * width, last - first + 1, width);
    }
}

void attend(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens, int width,
            int causal)
{
    attend_near(q, k, v, out, batch * heads, tokens, width, tokens, causal ? 0 : tokens);
}

void attend_all(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens, int width)
{
    attend(q, k, v, out, batch, heads, tokens, width, 0);
}

void attend_window(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens,
                   int width, int window)
{
    attend_near(q, k, v, out, batch * heads, tokens, width, window - 1, 0);
}

void decode(const bf16* q, const bf16* k, const bf16* v, bf16* out, int heads, int tokens, int room, int width)
{
    int count = std::min(tokens, room);
    for (size_t head = 0; head < heads; head++) {
        size_t start = head * room * width;
        attend_one(as_floats(q + head * width, 1, width).data(), as_floats(k + start, count, width).data(),
                   as_floats(v + start, count, width).data(), out + head * width, count, width);
    }
}

#ifdef __CUDACC__
// The yardsticks move the bytes that a stage must, and do nothing else.
void baseline_copy(const float* in, float* out, int rows, int columns)
{
    cudaMemcpyAsync(out, in, sizeof(float) * rows * columns, cudaMemcpyDeviceToDevice);
}

void baseline_copy_rows(const float* in, const float*, const float*, float* out, int rows, int columns)
{
    baseline_copy(in, out, rows, columns);
}
#endif

#ifdef ANSWER_ON_CARD
// attend_near for the size that a card times, at which a CPU would take minutes. A warp takes up to
// 128 columns of one query's output.
__global__ static void attend_exactly(const bf16* q, const bf16* k, const bf16* v, bf16* out, size_t rows,
                                      int tokens, int width, int before, int after)
{
    size_t row = (size_t)blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    int query = row % tokens, column = blockIdx.y * 128 + threadIdx.x;
    double top = -INFINITY, sum = 0, mixed[4] = {}, scale = rsqrt((double)width);
    for (int key = max(query - before, 0); key <= min(query + after, tokens - 1); key++) {
        size_t start = (row - query + key) * width;
        double dot = 0;
        // The product of two BF16 values is exact as a float.
        for (int i = threadIdx.x; i < width; i += 32) dot += float(q[row * width + i]) * float(k[start + i]);
        for (int distance = 16; distance > 0; distance /= 2) dot += __shfl_xor_sync(0xffffffff, dot, distance);
        if (dot > top) {
            double fade = exp((top - dot) * scale);
            top = dot, sum *= fade;
            for (double& it : mixed) it *= fade;
        }
        double weight = exp((dot - top) * scale);
        sum += weight;
        for (int i = 0; i < 4; i++)
            if (column + 32 * i < width) mixed[i] += weight * float(v[start + column + 32 * i]);
    }
    for (int i = 0; i < 4; i++)
        if (column + 32 * i < width) out[row * width + column + 32 * i] = bf16(mixed[i] / sum);
}

static void attend_near_on_card(const bf16* q, const bf16* k, const bf16* v, bf16* out, int heads, int tokens,
                                int width, int before, int after)
{
    size_t rows = (size_t)heads * tokens;
    dim3 grid(rows / 8 + 1, std::max(width - 1, 0) / 128 + 1);
    attend_exactly<<<grid, dim3(32, 8)>>>(q, k, v, out, rows, tokens, width, before, after);
}

void attend_on_card(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens,
                    int width, int causal)
{
    attend_near_on_card(q, k, v, out, batch * heads, tokens, width, tokens, causal ? 0 : tokens);
}

void attend_all_on_card(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads, int tokens,
                        int width)
{
    attend_on_card(q, k, v, out, batch, heads, tokens, width, 0);
}

void attend_window_on_card(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int heads,
                           int tokens, int width, int window)
{
    attend_near_on_card(q, k, v, out, batch * heads, tokens, width, window - 1, 0);
}
#endif
