#include "threads.h"

#include <memory>
#include <ucontext.h>

#include "double.h"

namespace {
constexpr unsigned lanes = 32, stackBytes = 64 << 10;

enum class Stop { atWarpBarrier, atBlockBarrier, atEnd };

struct Thread {
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[stackBytes]};
  Stop stop;
  double offered;
};

struct Block {
  const std::function<void()> &body;
  const std::function<void(unsigned)> &enter;
  std::vector<Thread> threads;
  ucontext_t scheduler{};
  unsigned running = 0;
  bool any = false, backwards = false;

  // Runs a warp to its next barrier, at which all its lanes must stop. Their order changes each time.
  Stop advance(unsigned first) {
    backwards = !backwards;
    for (unsigned lane = 0; lane < lanes; lane++) {
      running = first + (backwards ? lanes - 1 - lane : lane);
      enter(running);
      swapcontext(&scheduler, &threads[running].context);
    }
    for (unsigned lane = 0; lane < lanes; lane++) REQUIRE(threads[first + lane].stop == threads[first].stop);
    return threads[first].stop;
  }
};

thread_local Block *block;

void stopAt(Stop stop) {
  if (!block) return;
  Thread &own = block->threads[block->running];
  own.stop = stop;
  swapcontext(&own.context, &block->scheduler);
}

void live() {
  block->body();
  stopAt(Stop::atEnd);
}
} // namespace

void runBlock(unsigned count, const std::function<void()> &body, const std::function<void(unsigned)> &enter) {
  Block own{body, enter, std::vector<Thread>(count)};
  block = &own;
  for (Thread &thread : own.threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.get(), 0, stackBytes};
    makecontext(&thread.context, live, 0);
  }
  do {
    for (unsigned first = 0; first < count; first += lanes) {
      while (own.advance(first) == Stop::atWarpBarrier) continue;
      REQUIRE(own.threads[first].stop == own.threads[0].stop);
    }
  } while (own.threads[0].stop != Stop::atEnd);
  block = nullptr;
}

void awaitWarp() { stopAt(Stop::atWarpBarrier); }

void awaitBlock() { stopAt(Stop::atBlockBarrier); }

bool anyInBlock(bool own) {
  if (!block) return own;
  block->any |= own;
  awaitBlock();
  const bool any = block->any;
  awaitBlock();
  block->any = false;
  awaitBlock();
  return any;
}

double exchangeInWarp(double own, int distance) {
  REQUIRE(block && distance < int(lanes));
  block->threads[block->running].offered = own;
  awaitWarp();
  const double other = block->threads[block->running ^ distance].offered;
  awaitWarp();
  return other;
}
