#include "import/streams/pickle.hpp"

#include <bit>
#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::imports {

/// The instructions of protocols 2 to 5, as Python's pickletools describes them.
class Pickle::Loader {
 public:
  explicit Loader(Pickle& pickle) : pickle_(pickle), left_(pickle.bytes_) {}

  std::uint32_t load() {
    for (;;) {
      const auto code = static_cast<unsigned char>(take(1).front());
      if (code == '.' && left_.starts_with('\x80'))
        fail("a second file begins here; give each rank's file by itself, or their folder");
      if (code == '.') return pop();
      obey(code);
    }
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error("{}: cannot read the pickle at byte {}: {}", pickle_.name_,
                pickle_.bytes_.size() - left_.size(), cause);
  }

  std::string_view take(std::uint64_t count) {
    if (count > left_.size()) fail("it is cut short");
    const std::string_view taken = left_.substr(0, count);
    left_.remove_prefix(count);
    return taken;
  }

  std::uint64_t take_number(std::size_t count, bool big_end_first = false) {
    const std::string_view bytes = take(count);
    std::uint64_t number = 0;
    for (std::size_t at = 0; at < count; ++at)
      number = number << 8U | static_cast<unsigned char>(bytes[big_end_first ? at : count - 1 - at]);
    return number;
  }

  void push(std::uint32_t node) {
    if (stack_.size() + marks_.size() + memo_.size() >= kMostValues || pickle_.nodes_.size() > kMostValues)
      fail(fmt::format("it has more than {} values, which is the limit", kMostValues));
    stack_.push_back(node);
  }

  void push(PickleNode node) {
    push(static_cast<std::uint32_t>(pickle_.nodes_.size()));
    pickle_.nodes_.push_back(std::move(node));
  }

  void push_whole(std::int64_t number) { push({NodeKind::whole, number}); }

  void push_signed(std::uint64_t count) {
    if (count == 0) return push_whole(0);
    if (count > 8) {
      take(count);
      return push(0);
    }
    const auto spare = static_cast<unsigned>(64 - 8 * count);
    push_whole(static_cast<std::int64_t>(take_number(count) << spare) >> spare);
  }

  /// Takes the values from `first` on off the stack.
  std::vector<std::uint32_t> pop_from(std::size_t first) {
    if (first > stack_.size()) fail("it is damaged");
    std::vector<std::uint32_t> values(stack_.begin() + static_cast<std::ptrdiff_t>(first), stack_.end());
    stack_.resize(first);
    return values;
  }

  std::vector<std::uint32_t> pop_last(std::size_t count) { return pop_from(stack_.size() - count); }
  std::uint32_t pop() { return pop_last(1).front(); }

  std::vector<std::uint32_t> pop_to_mark() {
    if (marks_.empty()) fail("it is damaged");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop_from(mark);
  }

  void extend(NodeKind kind, const std::vector<std::uint32_t>& items) {
    if (stack_.empty() || pickle_.nodes_[stack_.back()].kind != kind ||
        (kind == NodeKind::dictionary && items.size() % 2 != 0))
      fail("it is damaged");
    std::vector<std::uint32_t>& own = pickle_.nodes_[stack_.back()].items;
    own.insert(own.end(), items.begin(), items.end());
  }

  void remember(std::uint64_t key) {
    const std::uint32_t top = pop();
    push(top);
    memo_[key] = top;
  }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("it is damaged");
    push(found->second);
  }

  void obey(unsigned char code) {
    switch (code) {
      case 'N':
        return push(0);
      case 0x88:  // NEWTRUE
      case 0x89:
        return push_whole(code == 0x88 ? 1 : 0);
      case 'K':
      case 'M':
        return push_whole(static_cast<std::int64_t>(take_number(code == 'K' ? 1 : 2)));
      case 'J':
        return push_signed(4);
      case 0x8a:  // LONG1
      case 0x8b:
        return push_signed(take_number(code == 0x8a ? 1 : 4));
      case 'G':
        return push({NodeKind::real, static_cast<std::int64_t>(take_number(8, true))});
      case 0x8c:  // SHORT_BINUNICODE
      case 'U':
      case 'C':
        return push({NodeKind::text, 0, take(take_number(1))});
      case 'X':
      case 'T':
      case 'B':
        return push({NodeKind::text, 0, take(take_number(4))});

      case ']':
      case ')':
        return push({NodeKind::list});
      case '}':
        return push({NodeKind::dictionary});
      case 't':
      case 'l':
        return push({.kind = NodeKind::list, .items = pop_to_mark()});
      case 0x85:  // TUPLE1 to TUPLE3
      case 0x86:
      case 0x87:
        return push({.kind = NodeKind::list, .items = pop_last(code - 0x84U)});
      case 'a':
      case 'e':
        return extend(NodeKind::list, code == 'a' ? pop_last(1) : pop_to_mark());
      case 's':
      case 'u':
        return extend(NodeKind::dictionary, code == 's' ? pop_last(2) : pop_to_mark());

      case 0x80:  // PROTO
      case 0x95:  // FRAME
        take(code == 0x80 ? 1 : 8);
        return;
      case '(':
        if (marks_.size() >= kMostValues) fail("it is damaged");
        return marks_.push_back(stack_.size());
      case 'q':
      case 'r':
        return remember(take_number(code == 'q' ? 1 : 4));
      case 0x94:  // MEMOIZE
        return remember(memo_.size());
      case 'h':
      case 'j':
        return recall(take_number(code == 'h' ? 1 : 4));
      default:
        fail(fmt::format("its instruction 0x{:02x} is not plain data, and is not run", code));
    }
  }

  Pickle& pickle_;
  std::string_view left_;
  std::vector<std::uint32_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, std::uint32_t> memo_;
};

Pickle::Pickle(std::string bytes, std::string name) : bytes_(std::move(bytes)), name_(std::move(name)) {
  root_ = Loader(*this).load();
}

const Pickle::PickleNode& Pickle::visit(std::uint32_t node) const {
  const PickleNode& found = nodes_[node];
  steps_ += 1 + found.items.size() + found.text.size() / 16;
  if (steps_ > kMostStepsPerByte * bytes_.size())
    throw Error("{}: the pickle refers to its own parts more often than the limit allows", name_);
  return found;
}

PickleValue PickleValue::operator[](std::string_view key) const {
  const Pickle::PickleNode& node = pickle_->visit(node_);
  for (std::size_t at = 0; node.kind == Pickle::NodeKind::dictionary && at < node.items.size(); at += 2) {
    if (pickle_->nodes_[node.items[at]].text == key) return {pickle_, node.items[at + 1]};
  }
  return {pickle_, 0};
}

std::string_view PickleValue::text() const { return pickle_->visit(node_).text; }

std::optional<std::int64_t> PickleValue::integer() const {
  if (pickle_->nodes_[node_].kind == Pickle::NodeKind::whole) return pickle_->nodes_[node_].whole;
  return to_number<std::int64_t>(text());
}

std::optional<double> PickleValue::number() const {
  if (pickle_->nodes_[node_].kind == Pickle::NodeKind::real) {
    const auto real = std::bit_cast<double>(pickle_->nodes_[node_].whole);
    return std::isfinite(real) ? std::optional(real) : std::nullopt;
  }
  const std::optional<std::int64_t> whole = integer();
  return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
}

void PickleValue::for_each_item(const std::function<void(PickleValue)>& visit) const {
  if (pickle_->nodes_[node_].kind != Pickle::NodeKind::list) return;
  for (const std::uint32_t item : pickle_->visit(node_).items) visit({pickle_, item});
}

void PickleValue::for_each_member(const std::function<void(std::string_view, PickleValue)>& visit) const {
  if (pickle_->nodes_[node_].kind != Pickle::NodeKind::dictionary) return;
  const std::vector<std::uint32_t>& items = pickle_->visit(node_).items;
  for (std::size_t at = 0; at < items.size(); at += 2)
    visit(PickleValue(pickle_, items[at]).text(), {pickle_, items[at + 1]});
}

}  // namespace collsight::imports
