// collsight digest: the part of an analysis that runs on each host.
#include "trace/digest.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace collsight::cli {
namespace {

class DigestCommand : public Command {
 public:
  void declare(Options& options) override {
    options.path("DIR", folder_, "The folder that jobs have recorded into").value_name("").required();
    options.path("-o,--output", output_, "The folder for the digest, which all hosts may share")
        .value_name("DIR")
        .required();
    options.flag("--this-host", this_host_, "Take only this host's processes, where all hosts share DIR");
  }

  int run() override {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    const std::string host = name.data();
    const DigestTotals totals = write_digest(folder_, output_, this_host_ ? host : "");
    for (const std::string& refusal : totals.refusals)
      fmt::print(stderr, "collsight: {}\n", printable(refusal));
    fmt::print("{}: {} with {} of events; wrote {} to {}\n", printable(host),
               totals.processes == 1 ? "1 process" : fmt::format("{} processes", totals.processes),
               show_bytes(totals.read), show_bytes(totals.written), printable(output_.string()));
    return totals.refusals.empty() ? kNoFinding : kFailed;
  }

 private:
  std::filesystem::path folder_;
  std::filesystem::path output_;
  bool this_host_ = false;
};

const Listing kDigestListing{5, "digest", "Make a small copy of a host's recording, to judge it elsewhere",
                             make<DigestCommand>};

}  // namespace
}  // namespace collsight::cli
