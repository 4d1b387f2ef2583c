#include "cli/placement_options.hpp"

namespace collsight::cli {

void declare_backend(Options& options, std::optional<launch::BackendKind>& backend, const std::string& help) {
  using enum launch::BackendKind;
  const auto parse = [](const std::string& text) { return text == "nccl" ? nccl : mpi; };
  options.value("--backend", backend, parse, help).one_of({"nccl", "mpi"});
}

void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks) {
  // Every rank holds a share of every other's times, and makes its input for the data check.
  constexpr int kMostRanks = 65536;
  declare_backend(options, wishes.backend, "Default: NCCL where there is a GPU, else MPI");
  options.number("--ranks", wishes.ranks, "Default: one for each of several GPUs, else 4")
      .between(fewest_ranks, kMostRanks);
  declare_gpu_use(options, wishes);
}

void declare_gpu_use(Options& options, launch::Wishes& wishes) {
  using enum launch::Sharing;
  const auto parse = [](const std::string& text) { return text == "threads" ? threads : processes; };
  options
      .value("--share-gpu", wishes.sharing, parse, "Put all ranks on one GPU (default with one GPU: threads)")
      .one_of({"threads", "processes"});
  options.text("--nccl-library", wishes.nccl_library, "The libnccl.so to load, in place of a search")
      .value_name("FILE");
}

}  // namespace collsight::cli
