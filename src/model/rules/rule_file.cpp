#include "model/rules/rule_file.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

#include "base/take_line.hpp"
#include "base/text.hpp"

namespace collsight::rules {
namespace {

constexpr std::size_t kFewestFields = 8;
constexpr std::size_t kMostFields = 10;
constexpr std::size_t kMostBadLinesKept = 100;

std::string_view bare_field(std::string_view text) {
  // The last five bytes make up a byte-order mark and a no-break space.
  constexpr std::string_view kAround = " \t\"\xef\xbb\xbf\xc2\xa0";
  text.remove_prefix(std::min(text.find_first_not_of(kAround), text.size()));
  return text.substr(0, text.find_last_not_of(kAround) + 1);
}

std::vector<std::string_view> fields_of(std::string_view line) {
  line = line.substr(0, line.find('#'));
  const auto has = [line](char mark) { return line.find(mark) != std::string_view::npos; };
  const char separator = has(',') ? ',' : has(';') ? ';' : '\t';
  std::vector<std::string_view> fields;
  while (!line.empty()) {
    const std::string_view field = bare_field(take_line(line, separator));
    if (!field.empty() || !fields.empty()) fields.push_back(field);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// Takes a line's fields in turn, and keeps the first complaint.
class FieldReader {
 public:
  explicit FieldReader(std::span<const std::string_view> fields) : fields_(fields) {}

  template <class Named>
  Named named(std::string_view kind) {
    const std::string_view text = take();
    const std::optional<Named> value = from_word<Named>(text);
    if (!value) complain(unknown_word<Named>(kind, text));
    return value.value_or(Named{});
  }

  /// NVIDIA's plugin reads -1, and any number past 64 bits, as the largest size.
  Bytes size(std::string_view kind) {
    const std::string_view text = take();
    if (text != "-1" && (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos)) {
      complain(std::string(kind) + " " + quoted_field(text) + " is not a number of bytes in plain digits");
    }
    return to_number<Bytes>(text).value_or(std::numeric_limits<Bytes>::max());
  }

  template <class Count>
  Count count(std::string_view kind) {
    if (fields_.empty()) return kAny;
    const std::string_view text = take();
    const std::optional<Count> value = to_number<Count>(text);
    if (!value || *value < kAny)
      complain(std::string(kind) + " " + quoted_field(text) + " is not a count or -1");
    return value.value_or(kAny);
  }

  void complain(std::string cause) {
    if (complaint_.empty()) complaint_ = std::move(cause);
  }
  [[nodiscard]] const std::string& complaint() const { return complaint_; }

 private:
  std::string_view take() {
    std::string_view text = fields_.front();
    fields_ = fields_.subspan(1);
    if (text.starts_with('+')) text.remove_prefix(1);
    return text;
  }

  std::span<const std::string_view> fields_;
  std::string complaint_;
};

/// Gives what is wrong, or nothing.
std::string read_rule(std::span<const std::string_view> fields, Rule& rule) {
  if (fields.size() < kFewestFields || fields.size() > kMostFields) {
    return std::to_string(fields.size()) + (fields.size() == 1 ? " field" : " fields") +
           "; a rule has 8 to 10";
  }
  FieldReader reader(fields);
  rule.scope.collective = reader.named<Collective>("collective");
  rule.sizes = {reader.size("min_bytes"), reader.size("max_bytes")};
  rule.choice = {reader.named<Algorithm>("algorithm"), reader.named<Protocol>("protocol"),
                 reader.count<std::int16_t>("channels")};
  rule.scope.nodes = reader.count<int>("nNodes");
  rule.scope.ranks = reader.count<int>("nRanks");
  rule.scope.pipe_ops = reader.count<int>("numPipeOps");
  rule.scope.registered = reader.count<int>("regBuff");
  if (rule.sizes.least > rule.sizes.most) reader.complain("min_bytes is above max_bytes");
  return reader.complaint();
}

bool is_heading(std::span<const std::string_view> fields) {
  return fields[0].starts_with("sep=") || (fields.size() > 1 && same_word(fields[1], "min_bytes"));
}

}  // namespace

RuleFile parse_rules(std::string_view text) {
  // Rules are ASCII, so UTF-16 needs no more than its zeros taken out.
  std::string narrowed;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    std::ranges::remove_copy(text.substr(2), std::back_inserter(narrowed), '\0');
    text = narrowed;
  }
  RuleFile file;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::vector<std::string_view> fields = fields_of(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    if (fields.empty() || is_heading(fields)) continue;
    Rule rule{.line = line};
    if (std::string cause = read_rule(fields, rule); cause.empty()) {
      file.rules.push_back(rule);
    } else if (++file.all_bad_lines <= kMostBadLinesKept) {
      file.bad_lines.push_back({line, std::move(cause)});
    }
  }
  return file;
}

std::string show_rule(const Rule& rule) {
  const auto& [scope, sizes, choice, number] = rule;
  std::string line(word(scope.collective));
  for (const Bytes size : {sizes.least, sizes.most}) line += ',' + std::to_string(size);
  for (const std::string_view each : {word(choice.algorithm), word(choice.protocol)}) (line += ',') += each;
  for (const int count : {int{choice.channels}, scope.nodes, scope.ranks, scope.pipe_ops, scope.registered})
    line += ',' + std::to_string(count);
  return line;
}

std::string show_rules(std::span<const Rule> rules) {
  std::string lines;
  for (const Rule& rule : rules) lines += show_rule(rule) + '\n';
  return lines;
}

std::string digest(std::span<const Rule> rules) {
  if (rules.empty()) return "none";
  // FNV-1a.
  unsigned long long hash = 0xcbf29ce484222325;
  for (const char letter : show_rules(rules))
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016llx", hash);
  return digits.data();
}

}  // namespace collsight::rules
