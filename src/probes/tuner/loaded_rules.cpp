#include "probes/tuner/loaded_rules.hpp"

#include <cerrno>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "model/rules/rule_file.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::tuner {
namespace {

constexpr std::size_t kMostLinesReported = 20;

struct RuleText {
  std::string path;
  std::string text;
  std::string problem;  ///< Why there is no text.
  bool missing = false;

  bool operator==(const RuleText&) const = default;
};

struct LoadedRules {
  RuleText source;
  rules::RuleFile file;
  std::string digest;
  bool reported = false;
  std::map<std::pair<int, int>, std::shared_ptr<const rules::Index>> indexes;
};

constinit std::mutex rules_mutex;

RuleText read_source() {
  RuleText source{.path = record::variable("NCCL_TUNER_CONFIG_FILE", "nccl_tuner.conf")};
  const int error = record::read_into(source.text, source.path, rules::kLargestRuleFile);
  source.missing = error == ENOENT;
  if (error != 0) source.problem = "cannot read: " + std::generic_category().message(error);
  if (source.text.size() > rules::kLargestRuleFile) source.problem = "larger than the limit of 16 MiB";
  if (!source.problem.empty()) source.text.clear();
  return source;
}

/// Never destroyed: NCCL's threads outlive `exit`.
LoadedRules& current_rules() {
  static LoadedRules& loaded = *new LoadedRules;
  if (RuleText source = read_source(); source != loaded.source) {
    rules::RuleFile file = rules::parse_rules(source.text);
    std::string digest = rules::digest(file.rules);
    loaded = {std::move(source), std::move(file), std::move(digest)};
  }
  return loaded;
}

void tell(Logger log, int level, const std::string& message) {
  if (log != nullptr) log(level, kLogInitAndTuning, "collsight", 0, "TUNER/collsight: %s", message.c_str());
}

/// NCCL prints no warning unless NCCL_DEBUG asks for them.
void warn(Logger log, const std::string& message) {
  tell(log, kLogWarning, message);
  const std::string level = record::variable("NCCL_DEBUG");
  const auto is_level = [&level](std::string_view name) { return rules::same_word(level, name); };
  const bool printed =
      log != nullptr && std::ranges::any_of(std::array{"warn", "info", "abort", "trace"}, is_level);
  if (!printed) record::warn_once(message, message);
}

void report(const LoadedRules& loaded, Logger log) {
  const std::string& path = loaded.source.path;
  if (!loaded.source.problem.empty() && !loaded.source.missing) {
    warn(log, path + ": " + loaded.source.problem + "; NCCL's defaults stand");
  }
  const std::span<const rules::BadLine> bad = loaded.file.bad_lines;
  for (const rules::BadLine& line : bad.first(std::min(bad.size(), kMostLinesReported))) {
    warn(log, path + ":" + std::to_string(line.line) + ": " + line.cause + " (line skipped)");
  }
  if (loaded.file.all_bad_lines > kMostLinesReported) {
    warn(log, path + ": " + std::to_string(loaded.file.all_bad_lines - kMostLinesReported) +
                  " more bad lines skipped");
  }
  tell(log, kLogInfo,
       path + ": " +
           (loaded.source.missing ? "no such file" : std::to_string(loaded.file.rules.size()) + " rules") +
           ", digest " + loaded.digest);
}

}  // namespace

std::shared_ptr<const rules::Index> rules_for(int nodes, int ranks, Logger log) {
  const std::scoped_lock lock(rules_mutex);
  LoadedRules& loaded = current_rules();
  if (!std::exchange(loaded.reported, true)) report(loaded, log);
  std::shared_ptr<const rules::Index>& index = loaded.indexes[{nodes, ranks}];
  if (!index) index = std::make_shared<rules::Index>(loaded.file.rules, nodes, ranks);
  return index;
}

std::string current_digest() {
  const std::scoped_lock lock(rules_mutex);
  return current_rules().digest;
}

}  // namespace collsight::tuner
