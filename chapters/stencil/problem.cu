// The answers of the chapter `stencil`, and the copies that its stages are measured against.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>

// Adds `weight` times the value `shift` places further on to each element of `out` that has one.
static void add_shifted(const float* in, float weight, float* out, int n, int shift)
{
    long long end = std::min<long long>(n, (long long)n - shift);
    for (long long i = std::max(0, -shift); i < end; i++) out[i] += weight * in[i + shift];
}

void convolve_line(const float* in, const float* filter, float* out, int n, int side)
{
    std::fill_n(out, n, 0.0f);
    for (int k = 0; k < side; k++) add_shifted(in, filter[k], out, n, k - side / 2);
}

void convolve(const float* image, const float* filter, float* out, int rows, int columns, int side)
{
    for (int row = 0; row < rows; row++) {
        float* sums = out + (size_t)row * columns;
        std::fill_n(sums, columns, 0.0f);
        for (int y = 0; y < side; y++) {
            int from = row - side / 2 + y;
            if (from < 0 || from >= rows) continue;
            for (int x = 0; x < side; x++)
                add_shifted(image + (size_t)from * columns, filter[y * side + x], sums, columns, x - side / 2);
        }
    }
}

// For an `effect` other than "random": a disc, a square and stripes, and a filter to see them through.
void make_scene(float* image, float* filter, int rows, int columns, int side, const char* effect)
{
    if (strcmp(effect, "random") == 0) return;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            float y = (row + 0.5f) / rows, x = (column + 0.5f) / columns, shade = 0.0f;
            if (std::hypot(x - 0.35f, y - 0.35f) < 0.25f) shade += 0.6f;
            if (std::max(std::abs(x - 0.62f), std::abs(y - 0.48f)) < 0.2f) shade += 0.4f;
            if (std::abs(y - 0.84f) < 0.08f && int(48 * x * x) % 2 == 1) shade = 1.0f;
            *image++ = shade;
        }

    // The mean of the window blurs. What a pixel has above that mean shows the edges.
    bool is_edges = strcmp(effect, "edges") == 0;
    std::fill_n(filter, side * side, (is_edges ? -1.0f : 1.0f) / (side * side));
    if (is_edges && side > 0) filter[side / 2 * side + side / 2] += 1.0f;
}

void heat(const float* in, float* out, int planes, int rows, int columns)
{
    auto at = [&](int z, int y, int x) {
        bool is_inside = z >= 0 && z < planes && y >= 0 && y < rows && x >= 0 && x < columns;
        return is_inside ? in[((size_t)z * rows + y) * columns + x] : 0.0f;
    };
    for (int z = 0; z < planes; z++)
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < columns; x++) {
                float around = at(z, y, x - 1) + at(z, y, x + 1) + at(z, y - 1, x) + at(z, y + 1, x) +
                               at(z - 1, y, x) + at(z + 1, y, x);
                *out++ = at(z, y, x) + 0.125f * (around - 6.0f * at(z, y, x));
            }
}

void life(const int* board, int* next, int rows, int columns)
{
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            int own = board[(size_t)row * columns + column], neighbours = -own;
            for (int y : {row > 0 ? row - 1 : rows - 1, row, row + 1 < rows ? row + 1 : 0})
                for (int x : {column > 0 ? column - 1 : columns - 1, column, column + 1 < columns ? column + 1 : 0})
                    neighbours += board[(size_t)y * columns + x];
            *next++ = neighbours == 3 || (neighbours == 2 && own == 1);
        }
}

#ifdef __CUDACC__
// A stencil must read its whole input and write its whole output. A copy does that and no more.
template <class T> static void copy(const T* in, T* out, size_t n)
{
    cudaMemcpyAsync(out, in, n * sizeof(T), cudaMemcpyDeviceToDevice);
}

void baseline_copy_line(const float* in, const float*, float* out, int n, int) { copy(in, out, n); }

void baseline_copy_image(const float* image, const float*, float* out, int rows, int columns, int)
{
    copy(image, out, (size_t)rows * columns);
}

void baseline_copy_box(const float* in, float* out, int planes, int rows, int columns)
{
    copy(in, out, (size_t)planes * rows * columns);
}

void baseline_copy_board(const int* board, int* next, int rows, int columns)
{
    copy(board, next, (size_t)rows * columns);
}
#endif
