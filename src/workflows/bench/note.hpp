// What `bench` has to tell beside its rows. output/text/bench.hpp words it.
#pragma once

#include <string>

#include "model/collective.hpp"
#include "model/supervision.hpp"

namespace collsight::measure {

struct BenchNote {
  enum class Code : std::uint8_t {
    graph_has_no_single_iterations,
    graph_cannot_wait,
    skip_without_single_iterations,
    skip_of_all_iterations,
    mpi_has_no_kernels,
    rows_too_large,  ///< `count`, and the limit as `size`.
    rows_too_small,  ///< `count`
    rows_repeated,   ///< `count`
    sweep_ended_early,
    ranks_failed,   ///< `seen`
    wrong_data,     ///< `count` elements of `collective` at `size`, on `other` ranks.
    no_sample,      ///< `collective`, `size`
    no_profile,     ///< Here and below, `text` is a path.
    no_kernel,      ///< `collective`
    other_kernels,  ///< `count` of `collective`, where `other` were expected.
    no_collective,
  };

  Code code{};
  std::size_t count = 0;
  Bytes size = 0;
  Collective collective{};
  std::size_t other = 0;
  std::string text;
  Supervision seen;
};

}  // namespace collsight::measure
