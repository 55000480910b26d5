// The answers of the chapter `sparse`, its matrices and graphs, and the same work done by cuSPARSE.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <vector>

void multiply(const int* starts, const int* indices, const float* values, const float* x, float* y,
              int rows, int columns, int entries)
{
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++) sum += (double)values[i] * x[indices[i]];
        y[row] = sum;
    }
}

void multiply_ell(const int* indices, const float* values, const float* x, float* y, int rows, int width)
{
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t i = row; i < (size_t)rows * width; i += rows)
            if (indices[i] >= 0) sum += (double)values[i] * x[indices[i]];
        y[row] = sum;
    }
}

void multiply_coo(const int* owners, const int* indices, const float* values, const float* x, float* y,
                  int rows, int entries)
{
    std::vector<double> sums(rows);
    for (int i = 0; i < entries; i++) sums[owners[i]] += (double)values[i] * x[indices[i]];
    std::copy(sums.begin(), sums.end(), y);
}

static void require(bool holds, const char* words)
{
    if (holds) return;
    fprintf(stderr, "%s\n", words);
    exit(1);
}

void search(const int* starts, const int* neighbours, int* distances, int vertices, int source)
{
    if (vertices == 0) return;
    require(0 <= source && source < vertices, "`source` must be a vertex, from 0 to `vertices` - 1");
    std::fill_n(distances, vertices, -1);
    distances[source] = 0;
    std::vector<int> queue = {source};
    for (size_t next = 0; next < queue.size(); next++) {
        int vertex = queue[next];
        for (int i = starts[vertex]; i < starts[vertex + 1]; i++) {
            if (distances[neighbours[i]] >= 0) continue;
            distances[neighbours[i]] = distances[vertex] + 1;
            queue.push_back(neighbours[i]);
        }
    }
}

void rank_pages(const int* starts, const int* sources, float* ranks, int pages, int links, int steps)
{
    std::vector<int> counts(pages);
    for (int i = 0; i < links; i++) counts[sources[i]]++;
    std::vector<float> shares(pages);
    std::fill_n(ranks, pages, 1.0f);
    for (int step = 0; step < steps; step++) {
        for (int page = 0; page < pages; page++) shares[page] = ranks[page] / std::max(counts[page], 1);
        for (int page = 0; page < pages; page++) {
            double sum = 0;
            for (int i = starts[page]; i < starts[page + 1]; i++) sum += shares[sources[i]];
            ranks[page] = 0.15 + 0.85 * sum;
        }
    }
}

// Shares out the entries among the rows, in proportion to their weights.
static void share_out(int* starts, const std::vector<double>& weights, int entries)
{
    require(!weights.empty() || entries == 0, "there can be no entries without a row");
    double all = 0, so_far = 0;
    for (double weight : weights) all += weight;
    starts[0] = 0;
    for (size_t row = 0; row < weights.size(); row++) {
        so_far += weights[row];
        starts[row + 1] = std::llround(so_far / all * entries);
    }
}

// The kinds of matrix differ in their rows' lengths:
//   banded     All are alike.
//   power-law  Most are short, and a few are huge. The share of the rows that are longer than k
//              falls as k^-1.5. The seed changes only their order.
//   gaps       Rows with entries come in runs of 40, between runs of 2500 empty rows.
//   one-row    The middle row has all the entries.
static void make_starts(int* starts, int rows, int entries, std::string_view kind, unsigned seed)
{
    std::vector<double> weights(rows, 1);
    for (int row = 0; row < rows; row++) {
        if (kind == "power-law") weights[row] = std::pow((row + 0.5) / rows, -1 / 1.5) - 1;
        if (kind == "gaps") weights[row] = std::abs(row - rows / 2) % 2540 < 40;
        if (kind == "one-row") weights[row] = row == rows / 2;
    }
    if (kind == "power-law") std::shuffle(weights.begin(), weights.end(), std::minstd_rand(seed));
    share_out(starts, weights, entries);
}

// Column number k of a band of this width around the diagonal.
static int in_band(int row, int k, int width, int rows, int columns)
{
    int diagonal = (long long)row * columns / rows;
    return (std::clamp(diagonal - width / 2, 0, std::max(columns - width, 0)) + k) % columns;
}

// Outside a band, the columns stay random: they are in no order, and some come twice in a row.
void make_csr(int* starts, int* indices, float* values, int rows, int columns, int entries,
              const char* kind, unsigned seed)
{
    make_starts(starts, rows, entries, kind, seed);
    bool is_banded = std::string_view(kind) == "banded";
    for (int row = 0; row < rows; row++) {
        int length = starts[row + 1] - starts[row];
        // Every row's sum then has about the same size, and so can have the same tolerance.
        float divisor = std::sqrt(length);
        for (int k = 0; k < length; k++) {
            values[starts[row] + k] /= divisor;
            if (is_banded) indices[starts[row] + k] = in_band(row, k, length, rows, columns);
        }
    }
}

void make_coo(int* owners, int* indices, float* values, int rows, int columns, int entries,
              const char* kind, unsigned seed)
{
    std::vector<int> starts(rows + 1);
    make_csr(starts.data(), indices, values, rows, columns, entries, kind, seed);
    for (int row = 0; row < rows; row++) std::fill(owners + starts[row], owners + starts[row + 1], row);
}

// A band, in which one row in 16 is cut short at random.
void make_ell(int* indices, float* values, int rows, int columns, int width, unsigned seed)
{
    std::minstd_rand random(seed);
    for (int row = 0; row < rows; row++) {
        int length = random() % 16 == 0 ? random() % (width + 1) : width;
        for (int k = 0; k < width; k++) {
            size_t i = (size_t)k * rows + row;
            indices[i] = k < length ? in_band(row, k, width, rows, columns) : -1;
            values[i] = k < length ? values[i] / std::sqrt(float(length)) : 0;
        }
    }
}

// The vertices form islands, with no edge from one to another. An island is a ring, whose edges are
// so short that it takes `hops` of them to go round. A vertex's first edge leads as far as any can.
void make_graph(int* starts, int* neighbours, int vertices, int edges, int hops, int islands, unsigned seed)
{
    require(hops > 0 && islands > 0, "`hops` and `islands` must be at least 1");
    std::minstd_rand random(seed);
    std::vector<double> weights(vertices);
    for (double& weight : weights) weight = 1 + random() % 7;
    share_out(starts, weights, edges);
    for (int vertex = 0; vertex < vertices; vertex++) {
        int island = vertex % islands;
        long long size = (vertices - 1 - island) / islands + 1, reach = (size - 1) / hops + 1;
        for (int i = starts[vertex]; i < starts[vertex + 1]; i++) {
            long long ahead = i == starts[vertex] ? reach : size - reach + random() % (2 * reach + 1);
            neighbours[i] = (vertex / islands + ahead) % size * islands + island;
        }
    }
}

void make_web(int* starts, int* sources, int pages, int links, const char* kind, unsigned seed)
{
    std::vector<float> unused(links);
    make_csr(starts, sources, unused.data(), pages, pages, links, kind, seed);
}

#ifdef __CUDACC__
#include <cusparse.h>

static void check(cusparseStatus_t status)
{
    require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status));
}

// All calls of one program have the same arrays, so the handle, the descriptions and the room are
// made only on the first. Like the stages, cuSPARSE gets no look at the matrix ahead of the call,
// which cusparseSpMV_preprocess would give it.
void baseline_cusparse(const int* starts, const int* indices, const float* values, const float* x,
                       float* y, int rows, int columns, int entries)
{
    static cusparseHandle_t handle;
    static cusparseConstSpMatDescr_t matrix;
    static cusparseConstDnVecDescr_t in;
    static cusparseDnVecDescr_t out;
    static void* room;
    const float one = 1, zero = 0;
    auto call = [&](auto function, auto last) {
        check(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_32F,
                       CUSPARSE_SPMV_ALG_DEFAULT, last));
    };
    if (handle == nullptr) {
        check(cusparseCreate(&handle));
        check(cusparseCreateConstCsr(&matrix, rows, columns, entries, starts, indices, values, CUSPARSE_INDEX_32I,
                                     CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
        check(cusparseCreateConstDnVec(&in, columns, x, CUDA_R_32F));
        check(cusparseCreateDnVec(&out, rows, y, CUDA_R_32F));
        size_t bytes;
        call(cusparseSpMV_bufferSize, &bytes);
        require(cudaMalloc(&room, bytes) == cudaSuccess, "out of memory");
    }
    call(cusparseSpMV, room);
}
#endif
