#include "lab/toml_tree.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "base/text.hpp"

namespace collsight::lab {
namespace {

/// No study needs more, and copying a tree recurses.
constexpr int kDeepest = 16;

Node converted(const toml::node& from, const std::string& file, std::string_view key, int depth) {
  Node node{.place = fmt::format("{}:{}", file, std::max<toml::source_index>(from.source().begin.line, 1)),
            .key = std::string(key)};
  if (depth > kDeepest) throw node.error("nested too deeply");
  if (const toml::table* table = from.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, value] : *table) entries.emplace_back(&name, &value);
    std::sort(entries.begin(), entries.end(),
              [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [name, value] : entries)
      node.children.push_back(converted(*value, file, name->str(), depth + 1));
  } else if (const toml::array* array = from.as_array()) {
    node.kind = Node::Kind::list;
    for (const toml::node& item : *array) node.children.push_back(converted(item, file, key, depth + 1));
  } else if (const auto* text = from.as_string()) {
    node.kind = Node::Kind::text;
    node.value = text->get();
    if (node.value.find('\0') != std::string::npos) throw node.error("holds a zero byte");
  } else if (const auto* whole = from.as_integer()) {
    node.kind = Node::Kind::whole;
    node.value = std::to_string(whole->get());
  } else if (const auto* real = from.as_floating_point()) {
    node.kind = Node::Kind::real;
    node.value = fmt::format("{}", real->get());
  } else if (const auto* flag = from.as_boolean()) {
    node.kind = Node::Kind::flag;
    node.value = flag->get() ? "true" : "false";
  } else {
    node.kind = Node::Kind::date;
  }
  return node;
}

/// toml++ recurses once for each dot of a key, with no limit.
void refuse_long_keys(std::string_view text, const std::string& file_name) {
  constexpr std::ptrdiff_t kMostDots = 500;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (std::count(line.begin(), line.end(), '.') > kMostDots)
      throw Error("{}:{}: more than {} dots in a line; break it up", file_name, number, kMostDots);
  }
}

}  // namespace

Error Node::error(std::string_view cause) const {
  return Error("{}: {}{}{}", place, key, key.empty() ? "" : ": ", cause);
}

const std::string& Node::text() const {
  if (kind != Kind::text) throw error("expected text in quotes");
  return value;
}

const std::string& Node::scalar() const {
  if (kind >= Kind::list) throw error("expected text in quotes, or a number");
  return value;
}

bool Node::flag() const {
  if (kind != Kind::flag) throw error("expected true or false");
  return value == "true";
}

int Node::whole(int least, int most) const {
  const std::optional<int> found = kind == Kind::whole ? to_number<int>(value) : std::nullopt;
  if (!found || *found < least || *found > most)
    throw error(fmt::format("expected a whole number from {} to {}", least, most));
  return *found;
}

double Node::real(double least, double most) const {
  const auto found = kind == Kind::whole || kind == Kind::real ? to_number<double>(value) : std::nullopt;
  if (found && *found >= least && *found <= most) return *found;
  throw error(fmt::format("expected a number from {:g} to {:g}", least, most));
}

std::size_t Node::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::find(choices.begin(), choices.end(), lowered(value));
  if (kind == Kind::text && found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  const std::vector<std::string> all(choices.begin(), choices.end());
  throw error(fmt::format("expected one of \"{}\"", joined(all, "\", \"")));
}

const std::vector<Node>& Node::entries() const {
  if (kind != Kind::table) throw error("expected a table of KEY = VALUE");
  return children;
}

std::span<const Node> Node::items() const {
  return kind == Kind::list ? std::span(children) : std::span(this, 1);
}

const Node* Node::find(std::string_view name) const {
  for (const Node& entry : entries()) {
    if (entry.key == name) return &entry;
  }
  return nullptr;
}

bool is_identifier(std::string_view text) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !text.empty() && std::all_of(text.begin(), text.end(), fits) && (text[0] < '0' || text[0] > '9');
}

Node parse_toml(std::string_view text, const std::string& file_name) try {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("{}:1: this is UTF-16, and TOML must be UTF-8; save it so", file_name);
  refuse_long_keys(text, file_name);
  return converted(toml::parse(text), file_name, "", 0);
} catch (const toml::parse_error& error) {
  throw Error("{}:{}: not TOML: {}", file_name, error.source().begin.line, error.description());
}

}  // namespace collsight::lab
