// The NCCL worker. With "--survey SUBJECT FILE CANDIDATE..." it only reports what it can load.
#include "base/files.hpp"
#include "worker/backends/nccl/nccl_world.hpp"
#include "worker/backends/nccl/survey.hpp"
#include "worker/known_series.hpp"
#include "worker/modes/lab.hpp"
#include "worker/modes/search.hpp"
#include "worker/modes/trial.hpp"
#include "worker/pair_pass.hpp"
#include "worker/worker.hpp"

int main(int argc, char** argv) {
  using namespace collsight;
  return bench::worker_main(argc, argv, [](std::span<const std::string> arguments) {
    if (arguments.size() >= 3 && arguments[0] == "--survey") {
      write_file(arguments[2], bench::survey(arguments[1], arguments.subspan(3)));
    } else if (const auto world = bench::open_nccl_world(); !trials::serve_trials(arguments, *world)) {
      if (bench::serve_pairs(arguments, *world) || bench::serve_rest_of_plan(arguments, *world)) return;
      if (search::serve_search(arguments, *world)) return;
      if (!lab::serve_lab(arguments, *world)) bench::run_worker(arguments, *world);
    }
  });
}
