// collsight completion and collsight manual: both are made from the commands' declarations.
#include <fmt/core.h>

#include "cli/command.hpp"
#include "output/shell/outline.hpp"

namespace collsight::cli {
namespace {

class CompletionCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("shell", shell_, "The shell").one_of({"bash", "zsh", "fish"}).required();
    options.footer("Example:\n  source <(collsight completion bash)");
  }

  int run() override {
    const auto script = shell_ == "bash"  ? bash_completion
                        : shell_ == "zsh" ? zsh_completion
                                          : fish_completion;
    fmt::print("{}", script(outline_program()));
    return kNoFinding;
  }

 private:
  std::string shell_;
};

class ManualCommand final : public Command {
 public:
  void declare(Options& options) override { options.footer("Example:\n  collsight manual | man -l -"); }

  int run() override {
    fmt::print("{}", manual_page(outline_program()));
    return kNoFinding;
  }
};

const Listing kCompletionListing(20, "completion", "Print a shell's completion script",
                                 make<CompletionCommand>);
const Listing kManualListing(21, "manual", "Print the manual page, in roff", make<ManualCommand>);

}  // namespace
}  // namespace collsight::cli
