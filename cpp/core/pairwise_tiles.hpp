#pragma once

// The engine under every pairwise statistic: it walks all pairs of a query and a reference in tiles that fit
// the first-level cache, and hands each tile to a reduction. No n x m matrix ever exists.
//
// Queries lie along the vector lanes, in panels of 64. So every reduction is per query and needs no
// horizontal step, and a panel meets the references in one fixed order, whichever thread runs it.
//
// Tiles are single precision and come from a matrix product, which cancels for points that are much nearer to
// each other than to the centre. Those pairs are redone from differences of coordinates that are split into
// two floats (48 bits). Thus each distance has a small relative error, wherever the points lie.

#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "core/matrix.hpp"
#include "simd/pairwise.hpp"

namespace bird {

enum class Pairs {
  kAll,
  kOthers,   // within one set, all but the query itself
  kEarlier,  // within one set, each unordered pair once
};

// Aligned, uninitialised room for split points.
class SplitStorage {
 public:
  SplitStorage(std::size_t n_points, std::size_t n_columns);

  SplitPoints points;

 private:
  struct alignas(64) CacheLine {
    float values[kGroupWidth];
  };
  std::unique_ptr<CacheLine[]> lines_;
};

class Tiles {
 public:
  using Reduction = std::function<void(const float* tile, std::size_t height)>;

  // Borrows both sets, which must be finite, non-empty and of one width. A pair that `pairs` leaves out is
  // either skipped or has the value `neutral`.
  Tiles(Rows queries, Rows references, Pairs pairs = Pairs::kAll, float neutral = 0);

  // Runs task(first, count) for each panel of queries, in parallel.
  void for_each_panel(const std::function<void(std::size_t, std::size_t)>& task) const;

  // Passes the tiles of the panel that starts at query `first` to `reduce`, in the order of the references.
  void sweep(std::size_t first, const Reduction& reduce) const;

  // A value v in a tile stands for the distance unit() * sqrt(v).
  double unit() const;
  double distance(float value) const { return unit() * std::sqrt(static_cast<double>(value)); }

 private:
  Frame frame() const { return {centre_.data(), scale_, centre_.size()}; }
  void leave_out(std::size_t first_query, std::size_t first_reference, std::size_t height, float* tile) const;

  Rows queries_;
  std::size_t n_references_;
  Pairs pairs_;
  float neutral_;
  std::vector<double> centre_;
  double scale_;
  SplitStorage references_;
};

}  // namespace bird
