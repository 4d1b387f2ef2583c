// collsight explain: one collective from the API call to the socket.
#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/shared_options.hpp"
#include "output/json/commands.hpp"
#include "output/text/explanation.hpp"

namespace collsight::cli {
namespace {

class Explain final : public Command {
 public:
  void declare(Options& options) override {
    declare_paths(options, source_);
    options
        .parsed(
            "--comm", [this](const std::string& text) { choice_.comm = text; },
            "A communicator's name, or the first digits of its id")
        .value_name("ID");
    declare_collective(options, choice_.function, "A collective, such as all_reduce");
    options.number("--seq", seq_, "Its number among those of its function, from 0").between(0, 2e9);
    options.number("--rank", choice_.rank, "Whose side to show (default: the last to arrive)");
    options.flag("--json", json_, "Print one JSON object");
    options.footer(
        "Of the collectives that fit, it takes the slowest after warm-up. Record with --level steps "
        "--sockets to time every stage.");
  }

  int run() override {
    if (seq_) choice_.seq = static_cast<std::uint32_t>(*seq_);
    print_notes(source_);
    const Explanation explanation = explain(source_.trace(), choice_, source_.is_imported());
    fmt::print("{}", json_ ? explanation_json(explanation) : explanation_text(explanation));
    return kNoFinding;
  }

 private:
  Source source_;
  CollectiveChoice choice_;
  std::optional<int> seq_;
  bool json_ = false;
};

const Listing kExplainListing{5, "explain", "Follow one collective from the API call to the socket",
                              make<Explain>};

}  // namespace
}  // namespace collsight::cli
