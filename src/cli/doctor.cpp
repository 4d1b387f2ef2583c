#include "workflows/check/doctor.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "output/json/commands.hpp"
#include "output/text/doctor.hpp"

namespace collsight::cli {
namespace {

class DoctorCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("--nccl-library", nccl_library_, "The libnccl.so to try, in place of a search")
        .value_name("FILE");
    options.flag("--json", json_, "Print one JSON object");
    options.footer("Exit status: 0 if `collsight check` can run here, 1 if it cannot.");
  }

  int run() override {
    const check::Inventory inventory = check::take_inventory(nccl_library_);
    fmt::print("{}", json_ ? doctor_json(inventory) : doctor_text(inventory));
    return inventory.placement ? kNoFinding : kFinding;
  }

 private:
  std::string nccl_library_;
  bool json_ = false;
};

const Listing kDoctorListing(12, "doctor",
                             "List the GPUs, libraries and launchers, and what each missing one disables",
                             make<DoctorCommand>);

}  // namespace
}  // namespace collsight::cli
