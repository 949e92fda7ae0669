// A small member is solved by one block of threads, in steps. A step is a loop whose turns are
// independent, with a barrier on both sides. Between steps every thread does the same, and only reads.
#pragma once
#include "view.cuh"

#ifdef __CUDACC__ // the test double has its own, for blocks of one thread
constexpr int warpLanes = 32, fewestLanes = warpLanes;
__device__ inline double broadcast(double value, int lane) { return __shfl_sync(~0u, value, lane); }
__device__ inline double exchange(double value, int distance) { return __shfl_xor_sync(~0u, value, distance); }
// rsqrt with no branch. It is NaN unless x is positive, normal and finite.
__device__ inline double quickRsqrt(double x) {
  double rough;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
  const double excess = fma(-x, rough * rough, 1);
  return fma(fma(excess, 0.375, 0.5), rough * excess, rough);
}
// x or 0, with no branch around the reading of x.
__device__ inline double keptIf(bool keep, double x) {
  asm("{ .reg .pred keep; setp.ne.s32 keep, %1, 0; selp.f64 %0, %0, 0d0000000000000000, keep; }" : "+d"(x) : "r"(int(keep)));
  return x;
}
__device__ inline double *sharedRoom(Index first, Index) {
  extern __shared__ __align__(16) double room[];
  return room + first;
}
__device__ inline double *globalRoom(Address base, Index first, Index) { return &element<double>(base, first); }
#endif

#define BLOCK_KERNEL extern "C" __global__ __launch_bounds__(1024) void
// Half as many threads may have twice as many registers.
#define STRIP_KERNEL extern "C" __global__ __launch_bounds__(512) void

// A Team is a power of two of neighbouring threads in a warp. The teams of a warp move together, so
// all must make the same calls: one that should skip a loop gives it a count of 0.
struct Team {
  int lane, size;

  static constexpr int idleLane = 1 << 30; // which no loop reaches

  template <class Turn> __device__ void each(int count, Turn turn) const {
    __syncwarp();
#pragma unroll 1
    for (int i = lane; i < count; i += size) turn(i);
    __syncwarp();
  }

  template <class Turn> __device__ void once(Turn turn) const {
    __syncwarp();
    if (lane == 0) turn();
    __syncwarp();
  }

  // Every lane gets the same bits.
  template <class Term> __device__ double sum(int count, Term term) const {
    double total = 0;
#pragma unroll 2
    for (int i = lane; i < count; i += size) total += term(i);
    for (int distance = size / 2; distance > 0; distance /= 2) total += exchange(total, distance);
    return total;
  }

  // The greatest of 0 and the terms, or NaN if any is.
  template <class Term> __device__ double most(int count, Term term) const {
    double found = 0;
#pragma unroll 4
    for (int i = lane; i < count; i += size) found = greater(found, term(i));
    for (int distance = size / 2; distance > 0; distance /= 2) found = greater(found, exchange(found, distance));
    return found;
  }

  __device__ double dot(int count, const double *x, const double *y) const {
    return sum(count, [&](int i) { return x[i] * y[i]; });
  }
};

// The caller's warp. Between steps, each warp finds a sum for itself.
__device__ inline Team warp() { return {int(threadIdx.x % warpLanes), warpLanes}; }

// A step in which a thread takes each turn.
template <class Turn> __device__ void each(int count, Turn turn) {
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += blockDim.x) turn(i);
  __syncthreads();
}

template <class Turn> __device__ void once(Turn turn) {
  each(1, [&](int) { turn(); });
}

// A step in which a team takes each turn. The fewer the turns, the larger the teams.
template <class Turn> __device__ void eachByTeam(int count, Turn turn) {
  // The threads are a power of two. __clz counts leading zeros, so this is log₂ of threads/count, rounded down.
  const int spare = __clz(count - 1) - __clz(blockDim.x - 1), most = 32 - __clz(warpLanes - 1);
  const int shift = spare < 0 ? 0 : spare < most ? spare : most;
  const int size = 1 << shift, teams = blockDim.x >> shift;
  const int ownTeam = threadIdx.x >> shift, firstInWarp = threadIdx.x / warpLanes * warpLanes >> shift;
  __syncthreads();
#pragma unroll 1
  for (int done = 0; done + firstInWarp < count; done += teams) {
    const bool idle = done + ownTeam >= count;
    turn(idle ? count - 1 : done + ownTeam, Team{idle ? Team::idleLane : int(threadIdx.x) & (size - 1), size});
  }
  __syncthreads();
}

// A column-major matrix in a block's room.
struct Columns {
  double *data;
  int rows, cols, leading;

  __device__ double &operator()(int i, int j) const { return data[i + j * leading]; }
  __device__ double *column(int j) const { return data + j * leading; }
  __device__ Columns columnRange(int first, int count) const { return {column(first), rows, count, leading}; }

  // A step in which a team finds entry(team, i, j) for each place.
  template <class Entry> __device__ void assign(Entry entry) const {
    eachByTeam(rows * cols, [&](int at, Team team) {
      const int i = at % rows, j = at / rows;
      const double found = entry(team, i, j);
      if (team.lane == 0) (*this)(i, j) = found;
    });
  }
};

// The parts of a matrix. The upper and lower have the diagonal.
struct Part {
  int sign;
  __device__ bool operator()(int i, int j) const { return sign > 0 ? i >= j : sign == 0 || i <= j; }
};
#define anywhere (Part{0})
#define inLower (Part{1})
#define inUpper (Part{-1})

// A Member is one matrix of a View.
struct Member {
  View view;
  int rows, cols;

  __device__ Member(View batch, Index k, int rows, int cols) : view(batch), rows(rows), cols(cols) {
    view.base += k * view.memberStride * (view.single ? sizeof(float) : sizeof(double));
  }
  __device__ double operator()(int i, int j) const { return view.get(0, i, j); }
  __device__ void set(int i, int j, double value) const { view.set(0, i, j, value); }

  __device__ bool liesByRows() const { return view.colStride * view.colStride < view.rowStride * view.rowStride; }

  __device__ Member rowRange(int first, int count) const {
    return {View{view.base, view.single, view.rowStride, view.rowStride, view.colStride}, first, count, cols};
  }

  __device__ Member transposed() const {
    return {View{view.base, view.single, 0, view.colStride, view.rowStride}, 0, cols, rows};
  }

  // A step that calls take(i, j, entry) where wanted(i, j).
  template <class Wanted, class Take> __device__ void read(Wanted wanted, Take take) const {
    eachBand([&](auto zero, auto eachInBand) {
      decltype(zero) entries[bandLines] = {};
      eachInBand(wanted, [&](int own, int, int, Index at) { entries[own] = element<decltype(zero)>(view.base, at); });
      eachInBand(wanted, [&](int own, int i, int j, Index) { take(i, j, entries[own]); });
    });
  }

  __device__ void readInto(Columns to) const {
    read(anywhere, [&](int i, int j, double entry) { to(i, j) = entry; });
  }

  // A step that sets the entries to entry(i, j) where wanted(i, j).
  template <class Wanted, class Entry> __device__ void write(Wanted wanted, Entry entry) const {
    eachBand([&](auto zero, auto eachInBand) {
      eachInBand(wanted, [&](int, int i, int j, Index at) { element<decltype(zero)>(view.base, at) = entry(i, j); });
    });
  }

  // A step over the entries, in the order that they lie in memory.
  template <class Turn> __device__ void eachEntry(Turn turn) const {
    const bool byRows = liesByRows();
    const int length = byRows ? cols : rows;
    each(rows * cols, [&](int at) {
      const int line = at / length, place = at % length;
      turn(byRows ? line : place, byRows ? place : line);
    });
  }

private:
  // A turn has one place in several lines, so that its reads overlap. It is given a zero of the member's precision.
  static constexpr int bandLines = 8;

  template <class Turn> __device__ void eachBand(Turn turn) const {
    const bool byRows = liesByRows();
    const int length = byRows ? cols : rows, lines = byRows ? rows : cols;
    const Index lineStride = byRows ? view.rowStride : view.colStride;
    each((lines + bandLines - 1) / bandLines * length, [&](int at) {
      const int first = unsigned(at) / length * bandLines, place = unsigned(at) % length;
      const int top = byRows ? first : place, left = byRows ? place : first;
      const Index start = view.offset(0, top, left);
      const auto eachInBand = [&](auto wanted, auto visit) {
#pragma unroll
        for (int own = 0; own < bandLines; own++) {
          const int i = top + own * byRows, j = left + own * !byRows;
          if ((first + own < lines) & wanted(i, j)) visit(own, i, j, start + own * lineStride);
        }
      };
      if (view.single)
        turn(0.f, eachInBand);
      else
        turn(0., eachInBand);
    });
  }
};

// A Room is a block's working memory: shared memory, or if that is too small its share of a global block.
struct Room {
  Address global;
  Index size, taken = 0;

  __device__ double *vector(int length) {
    const Index first = taken;
    taken += length;
    return global ? globalRoom(global, blockIdx.x * size + first, length) : sharedRoom(first, length);
  }
  __device__ Columns matrix(int rows, int cols, int leading) { return {vector(leading * cols), rows, cols, leading}; }
};

// Block k takes member k.
#define ROOM_PARAMETERS Address roomBase, Index roomSize
#define ROOM Room room{roomBase, roomSize}
#define SHARED_ROOM Room room{0, roomSize} // which is quicker to address
#define MEMBER(v, rows, cols) const Member v(View{v##Base, v##Single, v##Member, v##Row, v##Col}, blockIdx.x, rows, cols)
