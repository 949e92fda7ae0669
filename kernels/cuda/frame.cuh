// kernels.SmallFrame, which gives the equations.
#pragma once
#include "block.cuh"

// kernels.FrameSummary, field for field.
struct FrameSummary {
  Index live;
  double offsets;
};

// Sets framed to [A B], weighted unless the address of weights is 0, and centred unless that of means is.
BLOCK_KERNEL small_frame(ROOM_PARAMETERS, Index m, Index n, Index targets, VIEW_PARAMETERS(a), VIEW_PARAMETERS(b),
                         VIEW_PARAMETERS(weights), VIEW_PARAMETERS(framed), VIEW_PARAMETERS(means), Address summaries) {
  ROOM;
  MEMBER(a, m, n);
  MEMBER(b, m, targets);
  MEMBER(weights, m, 1);
  MEMBER(framed, m, n + targets);
  MEMBER(means, 1, n + targets);
  double *firstMeans = room.vector(framed.cols), *shifts = room.vector(framed.cols);
  const auto sample = [&](int i, int j) { return j < n ? a(i, j) : b(i, j - n); };
  const auto weight = [&](int i) { return weightsBase ? weights(i, 0) : 1; };

  constexpr double mostSum = 0x1p200;
  const double total = warp().sum(m, weight);
  const bool valid = warp().sum(m, [&](int i) { return !(weight(i) >= 0); }) == 0 && total <= mostSum && total >= 1 / mostSum;
  FrameSummary summary{};
  if (valid) summary.live = warp().sum(m, [&](int i) { return weight(i) > 0; });

  if (meansBase) {
    const double perTotal = 1 / total, q = sqrt(weight(m - 1) / total);
    eachByTeam(framed.cols, [&](int j, Team team) {
      const double mean = team.sum(m, [&](int i) { return weight(i) * perTotal * sample(i, j); });
      const double drift = team.sum(m, [&](int i) { return weight(i) * perTotal * (sample(i, j) - mean); });
      team.once([&] {
        firstMeans[j] = mean;
        shifts[j] = (drift + q * (sample(m - 1, j) - mean)) / (1 + q);
        means.set(0, j, mean + drift);
      });
    });
    summary.offsets = sqrt(total) * sqrt(warp().dot(n, firstMeans, firstMeans));
  }
  framed.eachEntry([&](int i, int j) {
    const double centred = meansBase ? sample(i, j) - firstMeans[j] - shifts[j] : sample(i, j);
    framed.set(i, j, weightsBase ? sqrt(weight(i)) * centred : centred);
  });
  once([&] { element<FrameSummary>(summaries, blockIdx.x) = summary; });
}
