#include "workflows/lab/study.hpp"

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/plain_word.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "workflows/lab/cases.hpp"
#include "workflows/lab/known_fields.hpp"
#include "workflows/lab/results.hpp"

namespace collsight::lab {
namespace {

constexpr Bytes kLongestStudy = Bytes{256} << 10U;
constexpr std::size_t kMostRuns = 100'000;
constexpr std::size_t kMostParts = 100;

constexpr auto kPartKeys =
    std::to_array<std::string_view>({"name", "title", "about", "checks", "cases", "factors", "replicates",
                                     "order", "response", "counted_as", "tables"});
constexpr auto kStudyKeys = std::to_array<std::string_view>(
    {"name", "title", "about", "checks", "part", "backend", "keep", "samples", "seed"});

/// Applies a table's keys of a setup, and refuses any that are not those or `others`.
void read_setup(Setup& setup, const TomlNode& table, std::span<const std::string_view> others) {
  for (const TomlNode& entry : table.entries()) {
    if (std::ranges::count(others, entry.key) > 0 || apply_key(setup, entry)) continue;
    if (std::ranges::count(kPartKeys, entry.key) > 0) throw entry.error("this belongs under a [[part]]");
    if (std::ranges::count(kStudyKeys, entry.key) > 0)
      throw entry.error("this belongs above the first [[part]]");
    throw unknown_key(entry, others);
  }
}

std::string text_or(const TomlNode& table, std::string_view key, const std::string& otherwise) {
  const TomlNode* entry = table.find(key);
  return entry == nullptr ? otherwise : std::string(trimmed(entry->text()));
}

std::string name_or(const TomlNode& table, const std::string& otherwise) {
  const TomlNode* entry = table.find("name");
  if (entry == nullptr) return otherwise;
  if (!is_plain_name(entry->text())) throw entry->error("it names a folder: use letters, digits, _, - and .");
  return entry->text();
}

std::span<const TomlNode> entries_under(const TomlNode& table, std::string_view key) {
  const TomlNode* entry = table.find(key);
  return entry == nullptr ? std::span<const TomlNode>{} : std::span(entry->entries());
}

class StudyReader {
 public:
  StudyReader(const TomlNode& top, const Overrides& overrides) : top_(top), overrides_(overrides) {}

  Study read(const std::string& usual_name) {
    const TomlNode* parts = top_.find("part");
    // A file with no [[part]] is one.
    std::vector<std::string_view> keys(kStudyKeys.begin(), kStudyKeys.end());
    if (parts == nullptr) keys.insert(keys.end(), kPartKeys.begin() + 4, kPartKeys.end());
    if (top_.entries().empty())
      throw top_.error("it is empty; `collsight lab mpi-tcp --show` prints an example");
    read_setup(shared_, top_, keys);
    read_heading(usual_name);
    if (parts == nullptr) {
      add_part(top_, {.name = "main", .title = "Results"}, shared_);
      return std::move(study_);
    }
    if (parts->kind != TomlNode::ValueType::list || parts->children.empty() ||
        parts->children.size() > kMostParts)
      throw parts->error(fmt::format("begin each of up to {} parts with [[part]]", kMostParts));
    for (const TomlNode& table : parts->children) {
      Setup setup = shared_;
      read_setup(setup, table, kPartKeys);
      const std::string name = name_or(table, fmt::format("part{}", study_.parts.size() + 1));
      claim(table, "the part " + name);
      add_part(table,
               {.name = name, .title = text_or(table, "title", name), .about = text_or(table, "about", "")},
               setup);
    }
    return std::move(study_);
  }

 private:
  void read_heading(const std::string& usual_name) {
    study_.name = name_or(top_, usual_name);
    study_.title = text_or(top_, "title", study_.name);
    study_.about = text_or(top_, "about", "");
    if (const TomlNode* entry = top_.find("backend"))
      study_.backend = static_cast<launch::BackendKind>(entry->choice({"nccl", "mpi"}));
    if (const TomlNode* entry = top_.find("keep")) study_.kept = transformed(entry->items(), &TomlNode::text);
    if (const TomlNode* entry = top_.find("samples")) study_.samples = entry->whole(1, kMostSamples);
    if (const TomlNode* entry = top_.find("seed"))
      study_.seed = entry->whole(0, std::numeric_limits<int>::max());
    study_.samples = overrides_.samples.value_or(study_.samples);
    if (overrides_.ranks) {
      shared_.ranks = overrides_.ranks;
      shared_.places.erase("ranks");
    }
  }

  void add_part(const TomlNode& table, StudyPart part, Setup setup) {
    setup.cycles = overrides_.cycles.value_or(setup.cycles);
    setup.fresh_process = overrides_.fresh_process.value_or(setup.fresh_process);
    part.cases = read_cases(table, setup);
    cases_ += part.cases.size();
    if (cases_ > kMostCases)
      throw table.error(fmt::format("{} cases; a study may have {}", cases_, kMostCases));
    const TomlNode* replicates = table.find("replicates");
    part.replicates = replicates != nullptr ? replicates->whole(1, kMostSamples) : study_.samples;
    runs_ += part.cases.size() * static_cast<std::size_t>(part.replicates);
    if (runs_ > kMostRuns) throw table.error(fmt::format("{} runs; a study may have {}", runs_, kMostRuns));
    if (const TomlNode* order = table.find("order"))
      part.order = static_cast<Order>(order->choice({"alternating", "forward", "grouped", "random"}));

    const KnownFields known(part);
    part.response = text_or(table, "response", known.has("time_us") ? "time_us" : "total_us");
    if (const TomlNode* response = table.find("response")) known.require(*response, part.response);
    read_outputs(table, known, part);
    study_.parts.push_back(std::move(part));
  }

  void read_outputs(const TomlNode& table, const KnownFields& known, StudyPart& part) {
    for (const TomlNode* level : &table == &top_ ? std::vector{&top_} : std::vector{&top_, &table}) {
      for (const TomlNode& entry : entries_under(*level, "checks")) {
        part.checks.push_back(parse_check(entry, part, known));
        // Checks of one name are one line of the manifest.
        if (check_names_.insert(entry.key).second) claim_key(entry, entry.key);
      }
    }
    for (const TomlNode& entry : entries_under(table, "tables")) {
      part.tables.push_back(parse_table(entry, known));
      claim(entry, entry.key);
    }
    if (part.tables.empty()) {
      part.tables = usual_tables(part, known);
      for (const TableShape& shape : part.tables) claim(table, shape.file);
    }
    const TomlNode* key = table.find("counted_as");
    part.counted_as = key != nullptr ? key->text() : part.name + "_rows";
    if (!is_plain_name(part.counted_as)) throw table.error("counted_as needs a plain name");
    claim_key(key != nullptr ? *key : table, part.counted_as);
  }

  void claim(const TomlNode& node, const std::string& what) {
    if (!claimed_.insert(what).second) throw node.error(what + " is there twice; rename one");
  }

  void claim_key(const TomlNode& node, const std::string& key) {
    if (is_manifest_key(key)) throw node.error("the manifest has a line of that name; choose another");
    claim(node, "the manifest's " + key);
  }

  const TomlNode& top_;
  const Overrides& overrides_;
  Study study_;
  Setup shared_;
  std::size_t cases_ = 0;
  std::size_t runs_ = 0;
  std::set<std::string> claimed_;
  std::set<std::string> check_names_;
};

}  // namespace

bool is_plain_name(std::string_view text) {
  constexpr std::size_t kLongestName = 100;
  return is_plain_word(text, "_-.") && text.size() <= kLongestName && text[0] != '.';
}

Study parse_study(std::string text, const std::string& file_name, const Overrides& overrides) {
  const std::string stem = std::filesystem::path(file_name).stem();
  Study study =
      StudyReader(parse_toml(text, file_name), overrides).read(is_plain_name(stem) ? stem : "study");
  study.text = std::move(text);
  return study;
}

Study load_study(const std::string& name_or_file, const Overrides& overrides) {
  std::vector<std::string> names;
  for (const ShippedStudy& shipped : shipped_studies()) {
    if (shipped.name == name_or_file)
      return parse_study(std::string(shipped.text), name_or_file + ".toml", overrides);
    names.emplace_back(shipped.name);
  }
  if (std::error_code ignored; !std::filesystem::exists(name_or_file, ignored))
    throw Error("{}: no such file, nor a shipped study: those are {}", name_or_file, joined(names, ", "));
  return parse_study(read_file(name_or_file, kLongestStudy), name_or_file, overrides);
}

}  // namespace collsight::lab
