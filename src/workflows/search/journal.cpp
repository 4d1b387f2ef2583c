#include "workflows/search/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/take_line.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight::search {
namespace {

constexpr Bytes kLargestJournal = Bytes{1} << 30U;
/// Two messages, with 25 characters for each number, are shorter.
constexpr std::size_t kLongestJournalLine = 8192;

/// Without the zeros at its end.
std::string numbers_of(const BatchMessage& message) {
  std::span<const double> numbers = message;
  while (numbers.size() > 1 && numbers.back() == 0) numbers = numbers.first(numbers.size() - 1);
  return joined(transformed(numbers, [](double number) { return fmt::format("{}", number); }), " ");
}

std::optional<BatchMessage> reading_from(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  BatchMessage message{};
  if (words.size() > message.size()) return std::nullopt;
  for (std::size_t at = 0; at < words.size(); ++at) {
    message[at] = to_number<double>(words[at]).value_or(NAN);
    if (!(message[at] >= 0 && message[at] < 0x1p31)) return std::nullopt;
  }
  return message;
}

bool is_sound(const BatchTimes& reading, double trials) {
  return static_cast<double>(reading.times_us.size()) == trials &&
         std::ranges::count(reading.times_us, 0.0) == 0 &&
         reading.own.pair() < rules::kAlgorithms * rules::kProtocols;
}

}  // namespace

Journal::Journal(std::filesystem::path file, const std::string& setting)
    : path_(std::move(file)), file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_) throw Error("{}: cannot write: {}", path_.string(), last_system_error());
  std::string text = read_file(path_, kLargestJournal);
  if (!text.starts_with(kJournalMark) && !kJournalMark.starts_with(text))
    throw Error("{}:1: not a search's journal; choose another folder with --resume", path_.string());
  // A search that was killed may have left half a line.
  text.resize(text.rfind('\n') + 1);
  const std::string first = std::string(kJournalMark) + printable(setting);
  std::string_view rest = text;
  const std::string_view kept_first = take_line(rest);
  if (!rest.empty() && kept_first != first) {
    throw Error(
        "{}:1: this search ran in another setting; restore that, or choose another folder with --resume\n  "
        "then: {}\n  now:  {}",
        path_.string(), printable(kept_first), first);
  }
  for (std::size_t number = 2; !rest.empty(); ++number) {
    const std::vector<std::string_view> halves = split(take_line(rest).substr(0, kLongestJournalLine), '=');
    const std::optional<BatchMessage> reading = halves.size() == 2 ? reading_from(halves[1]) : std::nullopt;
    if (!reading || to_number<double>(halves[0].substr(0, halves[0].find(' '))) != reading->front() ||
        !is_sound(reading_in(*reading), reading->front())) {
      throw Error("{}:{}: damaged; delete the file to search afresh", path_.string(), number);
    }
    kept_[std::string(halves[0])].push_back(*reading);
  }
  std::filesystem::resize_file(path_, kept_.empty() ? 0 : text.size());
  if (kept_.empty()) append(first + '\n');
}

BatchTimes Journal::read(const Batch& batch, const Measure& measure) {
  const std::string key = numbers_of(to_message(batch, 0));
  if (const auto found = kept_.find(key); found != kept_.end() && !found->second.empty()) {
    BatchTimes reading = reading_in(found->second.front());
    found->second.pop_front();
    ++replayed_;
    return reading;
  }
  const BatchMessage message = to_message(measure(batch));
  append(fmt::format("{}={}\n", key, numbers_of(message)));
  return reading_in(message);
}

void Journal::append(std::string_view text) const {
  if (::write(file_.get(), text.data(), text.size()) != std::ssize(text)) {
    throw Error("{}: cannot write: {}", path_.string(), last_system_error());
  }
}

}  // namespace collsight::search
