#include "import/streams/json.hpp"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/streams/lines.hpp"

namespace collsight::imports {

namespace dom = simdjson::dom;

struct JsonBridge {
  static JsonValue wrap(dom::element element) {
    JsonValue value;
    if (!element.is_null()) value.element_ = std::bit_cast<decltype(value.element_)>(element);
    return value;
  }

  template <class Kind>
  static bool get(JsonValue value, Kind& result) {
    return value && std::bit_cast<dom::element>(value.element_).get(result) == simdjson::SUCCESS;
  }
};

JsonValue JsonValue::operator[](std::string_view key) const {
  dom::object object;
  dom::element found;
  return JsonBridge::get(*this, object) && object.at_key(key).get(found) == simdjson::SUCCESS
             ? JsonBridge::wrap(found)
             : JsonValue();
}

std::string_view JsonValue::text() const {
  std::string_view text;
  return JsonBridge::get(*this, text) ? text : std::string_view();
}

std::optional<double> JsonValue::number() const {
  double number = 0;
  return JsonBridge::get(*this, number) ? number : finite_number(trimmed(text()));
}

std::optional<std::int64_t> JsonValue::integer() const {
  if (std::int64_t whole = 0; JsonBridge::get(*this, whole)) return whole;
  if (const std::optional<std::int64_t> whole = to_number<std::int64_t>(trimmed(text()))) return whole;
  const std::optional<double> real = number();
  if (!real || std::abs(*real) > 9e18 || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

bool JsonValue::is_true() const {
  bool truth = false;
  return JsonBridge::get(*this, truth) ? truth : lowered(text()) == "true" || integer().value_or(0) != 0;
}

void JsonValue::for_each_item(const std::function<void(JsonValue)>& visit) const {
  if (dom::array items; JsonBridge::get(*this, items)) {
    for (const dom::element item : items) visit(JsonBridge::wrap(item));
  }
}

void JsonValue::for_each_member(const std::function<void(std::string_view, JsonValue)>& visit) const {
  if (dom::object members; JsonBridge::get(*this, members)) {
    for (const dom::key_value_pair member : members) visit(member.key, JsonBridge::wrap(member.value));
  }
}

namespace {

/// A batch and simdjson's index of it should stay in the processor's cache.
constexpr std::size_t kBatchBytes = std::size_t{128} << 10U;
constexpr std::string_view kJsonBlanks = " \t\r\n";

/// Where the last object in `text` ends that seems to be followed by another item. It may be a false end,
/// within a text or a deeper list, but then what comes before it is not valid JSON.
std::size_t likely_item_end(std::string_view text) {
  for (std::size_t next = text.rfind('{'); next != std::string_view::npos && next > 1;
       next = text.rfind('{', next - 1)) {
    const std::size_t comma = text.find_last_not_of(kJsonBlanks, next - 1);
    if (comma == std::string_view::npos || comma == 0 || text[comma] != ',') continue;
    const std::size_t last = text.find_last_not_of(kJsonBlanks, comma - 1);
    if (last != std::string_view::npos && text[last] == '}') return last + 1;
  }
  return 0;
}

class JsonStream {
 public:
  JsonStream(Input& input, const JsonVisitor& visitor, Unread& unread)
      : input_(input), visitor_(visitor), unread_(unread) {
    if (parser_.allocate(kBatchBytes, kDeepestJson) != simdjson::SUCCESS)
      throw Error("no memory to read JSON");
  }

  bool read() {
    const std::string_view beginning = input_.beginning();
    const std::size_t lead = beginning.size() - json_start(beginning).size();
    has(lead + 1);
    at_ = lead;
    for (char next = 0; !cut_short_ && (next = next_value()) != 0;) {
      if (next == '[') {
        read_list();
      } else if (next == '{' && !visitor_.list.empty()) {
        read_object();
      } else if (next == '{') {
        read_value(true, visitor_.item);
      } else {
        if (next != '`') unread_.add(input_.name(), line(), "it is not JSON");
        while (has(1) && left().front() != '\n') ++at_;
      }
    }
    return !cut_short_ && !input_.cut_short();
  }

 private:
  [[nodiscard]] std::string_view left() const { return {buffer_.data() + at_, end_ - at_}; }

  /// Reads until so many bytes are left. It keeps one before them, which a batch borrows.
  bool has(std::size_t bytes) {
    if (end_ - at_ >= bytes || drained_) return end_ - at_ >= bytes;
    if (at_ > 1) {
      line();
      std::memmove(buffer_.data(), buffer_.data() + at_ - 1, end_ - at_ + 1);
      end_ -= at_ - 1;
      counted_ = at_ = 1;
    }
    buffer_.resize(std::max(buffer_.size(), at_ + bytes + kBatchBytes + simdjson::SIMDJSON_PADDING));
    while (!drained_ && end_ - at_ < bytes) {
      const std::size_t got =
          input_.read(std::span(buffer_).subspan(end_, buffer_.size() - end_ - simdjson::SIMDJSON_PADDING));
      drained_ = got == 0;
      end_ += got;
    }
    return end_ - at_ >= bytes;
  }

  std::size_t line() {
    const std::string_view passed(buffer_.data(), at_);
    for (std::size_t feed = counted_; (feed = passed.find('\n', feed)) != std::string_view::npos; ++feed)
      ++line_;
    counted_ = at_;
    return line_;
  }

  /// Passes blanks and commas, and gives the byte after them: 0 at the end.
  char next_value() {
    for (; has(1); ++at_) {
      const char next = left().front();
      if (next != ',' && next != '\0' && kJsonBlanks.find(next) == std::string_view::npos) return next;
    }
    return 0;
  }

  void check_limits(std::size_t length, std::size_t depth) {
    if (length > kLargestJsonValue)
      throw Error("{}:{}: a JSON value is larger than the limit of {}", input_.name(), line(),
                  show_bytes(kLargestJsonValue));
    if (depth > kDeepestJson)
      throw Error("{}:{}: JSON is nested more than {} deep, which is the limit", input_.name(), line(),
                  kDeepestJson);
  }

  /// The length of the value that comes next, by its brackets and quotes alone. In a file with an object a
  /// line, a line that begins another ends one that was cut short.
  std::optional<std::size_t> value_length(bool one_a_line) {
    std::size_t depth = 0;
    bool quoted = false;
    for (std::size_t length = 0; has(length + 1); ++length) {
      check_limits(length, depth);
      const char next = left()[length];
      if (quoted) {
        length += next == '\\' ? 1 : 0;
        // No text has a line's end in it, so a stray quote spoils only its own line.
        quoted = next != '"' && next != '\n';
        if (!quoted && depth == 0) return length + 1;
      } else if (one_a_line && length > 0 && next == '{' && left()[length - 1] == '\n') {
        return length;
      } else if (next == '"') {
        quoted = true;
      } else if (next == '{' || next == '[') {
        ++depth;
      } else if (next == '}' || next == ']' || (next == ',' && depth == 0)) {
        if (depth == 0) return std::max<std::size_t>(length, 1);
        if (--depth == 0) return length + 1;
      }
    }
    cut_short_ = true;
    return std::nullopt;
  }

  /// Moves past the next value, and gives it to `use` if it is valid.
  void read_value(bool one_a_line, const auto& use) {
    const std::optional<std::size_t> length = value_length(one_a_line);
    dom::element value;
    std::string_view fault = "it is cut short";
    if (length) {
      const bool valid = parser_.parse(left().data(), *length, false).get(value) == simdjson::SUCCESS;
      fault = valid ? use(JsonBridge::wrap(value)) : "it is not valid JSON";
    }
    if (!fault.empty()) unread_.add(input_.name(), line(), fault);
    at_ += length.value_or(end_ - at_);
    passed_ += length.value_or(0);
  }

  /// Parses many items at once, as a list of their own.
  bool read_batch() {
    has(kBatchBytes);
    const std::size_t length = likely_item_end(left().substr(0, kBatchBytes));
    if (length == 0) return false;
    char* const first = buffer_.data() + at_ - 1;
    const char before = std::exchange(first[0], '[');
    const char after = std::exchange(first[length + 1], ']');
    dom::array items;
    const bool valid = parser_.parse(first, length + 2, false).get(items) == simdjson::SUCCESS;
    first[0] = before;
    first[length + 1] = after;
    if (!valid) return false;
    std::size_t item = 0;
    std::vector<std::pair<std::size_t, std::string_view>> faults;
    for (const dom::element value : items) {
      if (const std::string_view fault = visitor_.item(JsonBridge::wrap(value)); !fault.empty())
        faults.emplace_back(item, fault);
      ++item;
    }
    // Only a fault needs its item's place.
    const std::size_t end = at_ + length;
    item = 0;
    for (const auto& [faulty, fault] : faults) {
      for (; next_value() != 0 && item < faulty; ++item) at_ += value_length(false).value_or(0);
      unread_.add(input_.name(), line(), fault);
    }
    at_ = end;
    return true;
  }

  void read_list() {
    ++at_;
    std::size_t next_batch = passed_;
    for (char next = 0; (next = next_value()) != ']';) {
      cut_short_ |= next == 0;
      if (cut_short_) return;
      if (passed_ >= next_batch) {
        if (read_batch()) continue;
        next_batch = passed_ + kBatchBytes;
      }
      read_value(false, visitor_.item);
    }
    ++at_;
  }

  void read_object() {
    ++at_;
    for (char next = 0; (next = next_value()) != '}';) {
      cut_short_ |= next == 0;
      if (cut_short_) return;
      const std::optional<std::size_t> length = value_length(false);
      if (!length) return;
      const std::string key(next == '"' && *length > 1 ? left().substr(1, *length - 2) : "");
      at_ += *length;
      if (next != '"' || next_value() != ':') {
        if (!has(1)) continue;
        throw Error("{}:{}: not valid JSON: expected a key and a colon", input_.name(), line());
      }
      ++at_;
      if (next_value() == '[' && key == visitor_.list) {
        if (std::exchange(saw_list_, true) && visitor_.of_one_rank)
          throw Error("{}:{}: a second file begins here; give each rank's file by itself, or their folder",
                      input_.name(), line());
        read_list();
      } else {
        read_value(false, [&](JsonValue value) {
          visitor_.member(key, value);
          return std::string_view();
        });
      }
    }
    ++at_;
  }

  Input& input_;
  const JsonVisitor& visitor_;
  Unread& unread_;
  dom::parser parser_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;
  std::size_t counted_ = 0;  ///< `line_` is that of this byte.
  std::size_t line_ = 1;
  std::size_t passed_ = 0;  ///< Bytes that were read a value at a time.
  bool saw_list_ = false;
  bool drained_ = false;
  bool cut_short_ = false;
};

}  // namespace

bool read_json(Input& input, const JsonVisitor& visitor, Unread& unread) {
  return JsonStream(input, visitor, unread).read();
}

std::string_view json_start(std::string_view text) {
  const auto skip_blanks = [](std::string_view& rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of(kJsonBlanks), rest.size()));
  };
  for (skip_blanks(text); text.starts_with("```") || text.starts_with("//"); skip_blanks(text))
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  if (text.empty()) return text;
  // A launcher's prefix may begin with a bracket too.
  std::string_view inside = text.substr(1);
  skip_blanks(inside);
  const bool opens =
      (text.front() == '{' && inside.starts_with('"')) || (text.front() == '[' && inside.starts_with('{'));
  return opens ? text : std::string_view();
}

bool has_json_key(const Input& input, std::initializer_list<std::string_view> keys) {
  const std::string_view text = json_start(input.beginning());
  return std::ranges::any_of(
      keys, [text](std::string_view key) { return contains(text, fmt::format("\"{}\"", key)); });
}

}  // namespace collsight::imports
