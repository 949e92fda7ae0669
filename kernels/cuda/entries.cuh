// The element-wise, random and reduction kernels. Each thread has entries of its own, and meets no other.
#pragma once
#include "view.cuh"

#define GRID_LOOP(index, count, axis)                                                                                  \
  for (Index index = Index(blockIdx.axis) * blockDim.axis + threadIdx.axis; index < (count);                           \
       index += Index(gridDim.axis) * blockDim.axis)
// Visits each (member k, row i, column j) once, whatever the grid. Neighbouring threads take neighbouring j.
#define FOR_EACH_ENTRY GRID_LOOP(k, batch, z) GRID_LOOP(i, rows, y) GRID_LOOP(j, cols, x)

// driver.MapOp, then the operations in backend/internal/cuda/elementwise.go.
enum MapOp {
  Affine, Add, Multiply, Divide, FlipSign, Sine, Erf, Max, Clamp, Exp, Sqrt, Tanh, Cos, Acos,
  Fill = 100, Copy, Sanitize, Normalize, Denormalize
};

// These need few registers, and are most of the work.
__device__ inline double combinePlainly(Index op, double a, double b, double alpha, double beta) {
  switch (op) {
  case Affine: return alpha * a + beta;
  case Add: return alpha * a + beta * b;
  case Multiply: return alpha * a * b;
  case Fill: return alpha;
  default: return a;
  }
}

__device__ inline double combine(Index op, double a, double b, double alpha, double beta, bool onDiagonal) {
  switch (op) {
  case Divide: return alpha * a / b;
  case FlipSign: return b < 0 ? -a : a;
  case Sine: return alpha * sin(a + b);
  case Erf: return alpha * erf(a);
  case Max: return greater(a, b);
  case Clamp: return a < alpha ? alpha : a > beta ? beta : a;
  case Exp: return alpha * exp(a);
  case Sqrt: return alpha * sqrt(a);
  case Tanh: return alpha * tanh(a);
  case Cos: return alpha * cos(a);
  case Acos: return alpha * acos(a);
  case Sanitize: return isfinite(b) ? a : onDiagonal;
  case Normalize: return isfinite(b) && b != 0 ? a / binade(b) : onDiagonal;
  case Denormalize: return a * binade(b);
  default: return nan(""); // an operation that this file lacks
  }
}

// Sets dst = op(a, b) on the lower triangle (part 1), the upper (-1) or everywhere (0), for the operations of combine.
extern "C" __global__ void map_entries(Index batch, Index rows, Index cols, Index op, Index part, VIEW_PARAMETERS(dst),
                                       VIEW_PARAMETERS(a), VIEW_PARAMETERS(b), double alpha, double beta) {
  VIEW(dst);
  VIEW(a);
  VIEW(b);
  FOR_EACH_ENTRY {
    if (part * (i - j) >= 0) dst.set(k, i, j, combine(op, a.get(k, i, j), b.get(k, i, j), alpha, beta, i == j));
  }
}

// A thread of map_plainly reads the entries of so many rows before it stores any, so that their waits overlap.
constexpr int rowsTogether = 4;

// The same, for the operations of combinePlainly. Here rows counts groups of rows, and height the rows of dst.
extern "C" __global__ void map_plainly(Index batch, Index rows, Index cols, Index op, Index part, VIEW_PARAMETERS(dst),
                                       VIEW_PARAMETERS(a), VIEW_PARAMETERS(b), double alpha, double beta, Index height) {
  VIEW(dst);
  VIEW(a);
  VIEW(b);
  FOR_EACH_ENTRY {
    double left[rowsTogether] = {}, right[rowsTogether] = {};
    const auto eachOwn = [&](auto visit) {
#pragma unroll
      for (int own = 0; own < rowsTogether; own++) {
        const Index row = i * rowsTogether + own;
        if (row < height && (part > 0 ? row >= j : part == 0 || row <= j)) visit(own, row);
      }
    };
    if (op != Fill) eachOwn([&](int own, Index row) { left[own] = a.get(k, row, j); });
    if (op == Add || op == Multiply) eachOwn([&](int own, Index row) { right[own] = b.get(k, row, j); });
    eachOwn([&](int own, Index row) { dst.set(k, row, j, combinePlainly(op, left[own], right[own], alpha, beta)); });
  }
}

// Copies member from[k] of src to member to[k] of dst. The two lists are interleaved, as pairs.
extern "C" __global__ void copy_members(Index batch, Index rows, Index cols, VIEW_PARAMETERS(dst), VIEW_PARAMETERS(src),
                                        Address pairs) {
  VIEW(dst);
  VIEW(src);
  FOR_EACH_ENTRY {
    const Index to = element<Index>(pairs, 2 * k), from = element<Index>(pairs, 2 * k + 1);
    dst.set(to, i, j, src.get(from, i, j));
  }
}

// driver.ReduceOp.
enum ReduceOp { Sum, SumSquares, Largest };

// Sets each entry of dst to the reduction of a run of entries, step apart, that
// starts at the same entry of starts. The runs split lines of total entries, and
// are numbered by dst's row if runsDown, or else by its column.
extern "C" __global__ void reduce_runs(Index batch, Index rows, Index cols, Index op, VIEW_PARAMETERS(dst),
                                       VIEW_PARAMETERS(starts), Index step, Index run, Index total, Index runsDown) {
  VIEW(dst);
  VIEW(starts);
  FOR_EACH_ENTRY {
    const Index first = starts.offset(k, i, j), left = total - (runsDown ? i : j) * run;
    const Index length = left < run ? left : run;
    double result = 0;
#pragma unroll 8
    for (Index n = 0; n < length; n++) {
      const double x = starts.load(first + n * step);
      if (op == Largest)
        result = isnan(x) || fabs(x) > fabs(result) ? x : result;
      else
        result += op == Sum ? x : x * x;
    }
    dst.set(k, i, j, result);
  }
}

// Philox4x32-10, in place: the same function as kernels.Philox.
__device__ inline void philox(unsigned (&c)[4], unsigned long long key) {
  unsigned k0 = unsigned(key), k1 = unsigned(key >> 32);
  for (int round = 0; round < 10; round++, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const unsigned long long p0 = 0xD2511F53ull * c[0], p1 = 0xCD9E8D57ull * c[2];
    c[0] = unsigned(p1 >> 32) ^ c[1] ^ k0;
    c[1] = unsigned(p1);
    c[2] = unsigned(p0 >> 32) ^ c[3] ^ k1;
    c[3] = unsigned(p0);
  }
}

__device__ inline double unitInterval(unsigned x) { return (x + 0.5) / 4294967296.0; }

// kernels.FillNormal. Here cols counts blocks of four, and width the columns of dst.
extern "C" __global__ void fill_normal(Index batch, Index rows, Index cols, VIEW_PARAMETERS(dst), Index width,
                                       unsigned long long seed, Index trial, Index role, Index firstRow, double scale) {
  VIEW(dst);
  FOR_EACH_ENTRY {
    unsigned words[4] = {unsigned(j), unsigned(firstRow + i), unsigned(trial + k), unsigned(role)};
    philox(words, seed);
    for (int pair = 0; pair < 4; pair += 2) {
      const double radius = scale * sqrt(-2 * log(unitInterval(words[pair])));
      double sine, cosine;
      sincospi(2 * unitInterval(words[pair + 1]), &sine, &cosine);
      const Index col = 4 * j + pair;
      if (col < width) dst.set(k, i, col, radius * cosine);
      if (col + 1 < width) dst.set(k, i, col + 1, radius * sine);
    }
  }
}

// Lists the addresses of cols members, as the batched routines take them.
extern "C" __global__ void list_members(Index batch, Index rows, Index cols, Address list, Address first,
                                        Index strideBytes) {
  FOR_EACH_ENTRY element<Address>(list, j) = first + j * strideBytes;
}

// Sets a member's mark to 1 if it has a 32-bit code that is not 0, or one of its witnesses is not
// finite. Threads that meet on a mark all write the same value.
extern "C" __global__ void mark_failures(Index batch, Index rows, Index cols, VIEW_PARAMETERS(marks),
                                         VIEW_PARAMETERS(witnesses), Address codes) {
  VIEW(marks);
  VIEW(witnesses);
  FOR_EACH_ENTRY {
    if ((codes && element<int>(codes, k) != 0) || !isfinite(witnesses.get(k, i, j))) marks.set(k, 0, 0, 1);
  }
}
