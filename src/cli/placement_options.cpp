#include "cli/placement_options.hpp"

namespace collsight::cli {
namespace {

/// Every rank holds a share of every other's times, and makes its input for the data check.
constexpr int kMostPlacedRanks = 65536;

}  // namespace

void declare_backend(Options& options, std::optional<launch::BackendKind>& backend, const std::string& help) {
  const auto parse = [&backend](const std::string& text) {
    backend = text == "nccl" ? launch::BackendKind::nccl : launch::BackendKind::mpi;
  };
  options.parsed("--backend", parse, help).one_of({"nccl", "mpi"});
}

void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks) {
  declare_backend(options, wishes.backend, "Default: NCCL where there is a GPU, else MPI");
  options.number("--ranks", wishes.ranks, "Default: one for each of several GPUs, else 4")
      .between(fewest_ranks, kMostPlacedRanks);
  declare_gpu_use(options, wishes);
}

void declare_gpu_use(Options& options, launch::Wishes& wishes) {
  const auto sharing = [&wishes](const std::string& text) {
    wishes.sharing = text == "threads" ? launch::Sharing::threads : launch::Sharing::processes;
  };
  options.parsed("--share-gpu", sharing, "Put all ranks on one GPU (default with one GPU: threads)")
      .one_of({"threads", "processes"});
  options.text("--nccl-library", wishes.nccl_library, "The libnccl.so to load, in place of a search")
      .value_name("FILE");
}

}  // namespace collsight::cli
