#include "core/chain/link.hpp"

#include <algorithm>
#include <cmath>

namespace bird {
namespace {

template <class T>
bool all_within(const std::vector<T>& items, double low, double high) {
  return std::ranges::all_of(items, [=](T x) { return x >= low && x <= high; });
}

void check_sources(const Link& link, const std::vector<bool>& drawn) {
  const auto is_drawn = [&](std::int32_t j) {
    return static_cast<std::size_t>(j) < drawn.size() && drawn[j];
  };
  require(std::ranges::all_of(link.context, is_drawn), "a link's trees read a later column");
  for (const Anchor& anchor : link.anchors) {
    require(anchor.columns.size() == anchor.factors.size() && std::ranges::all_of(anchor.columns, is_drawn),
            "an anchor reads a later column");
  }
  require(link.inputs.size() >= 2 + link.anchors.size() && link.inputs.back() == 0 &&
              all_within(link.inputs, 0, link.score_slot() - 1),
          "a link reads a later feature");
}

void check_density(const Link& link) {
  constexpr double kLarge = 1e6;
  const auto n_anchors = static_cast<int>(link.anchors.size());
  require(link.n_exact >= 0 && link.n_exact <= n_anchors && link.n_flags >= 0 && link.n_tents >= 0 &&
              link.n_tents <= 64 && static_cast<std::size_t>(link.n_flags) <= link.points.size() &&
              link.n_parts() > 0 && link.centres.size() == link.scales.size() &&
              all_within(link.centres, 0, n_anchors),
          "a link's parts do not match its anchors");
  require(link.n_hidden > 0 && link.n_hidden <= 1024 && link.n_hidden % 16 == 0 &&
              link.linear.size() == link.inputs.size() && link.parameters.size() == link.n_parameters(),
          "a link's network has the wrong size");
  require(all_within(link.parameters, -kLarge, kLarge) && all_within(link.linear, -kLarge, kLarge) &&
              all_within(link.scales, 0, kLarge) && all_within(link.points, kGapScore, kEdge) &&
              link.value_scale > 0 && link.surprise_scale > 0 && std::isfinite(link.value_centre),
          "a link's numbers are out of range");
  require(link.n_bins() >= 1 && all_within(link.edges, 2 * kGapScore, kEdge) &&
              std::ranges::is_sorted(link.edges),
          "a link's bins are out of order");
}

}  // namespace

Chain::Chain(Space axes, std::vector<Link> all_links) : space(std::move(axes)), links(std::move(all_links)) {
  require(links.size() == space.size(), "a chain needs one link a column");
  std::vector<bool> drawn(space.size());
  for (Link& link : links) {
    require(static_cast<std::size_t>(link.column) < drawn.size() && !drawn[link.column],
            "a chain needs one link a column");
    link.first_slot = n_slots;
    check_density(link);
    check_sources(link, drawn);
    link.trees.check(kNodeFeatures + link.context.size());
    drawn[link.column] = true;
    n_slots = link.end_slot();
  }
}

}  // namespace bird
