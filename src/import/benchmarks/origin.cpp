#include "import/benchmarks/origin.hpp"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.hpp"

namespace collsight::imports {
namespace {

constexpr std::size_t kLongestHostInName = 64;

struct NamedHosts {
  std::vector<std::string> hosts;
  std::string form;  ///< The rest of the file's own name, without its digits.
};

/// A host that fails every time is listed in no log, so names are known by their shape: "node-0".
std::string shape_of(std::string_view name) {
  std::string shape;
  for (const char letter : name) {
    if (!is_digit(letter) || !shape.ends_with('0')) shape += is_digit(letter) ? '0' : letter;
  }
  return shape;
}

/// A file's name may leave out a host's domain.
class KnownHosts {
 public:
  void add(const std::string& host) {
    for (const std::string& name : {host, is_address(host) ? host : std::string(short_name(host))}) {
      shapes_.insert(shape_of(name));
      full_names_.emplace(name, host);
    }
  }

  [[nodiscard]] NamedHosts in_name(std::string_view file) const {
    const auto is_edge = [&file](std::size_t at) {
      return at >= file.size() || !(is_digit(file[at]) || is_letter(file[at]));
    };
    std::set<std::string> hosts;
    std::string form;
    for (std::size_t at = 0; at < file.size();) {
      std::size_t length = at == 0 || is_edge(at - 1) ? std::min(kLongestHostInName, file.size() - at) : 0;
      while (length > 0 && !(is_edge(at + length) && shapes_.contains(shape_of(file.substr(at, length)))))
        --length;
      const std::string name(file.substr(at, length));
      if (length > 0) hosts.insert(full_names_.contains(name) ? full_names_.at(name) : name);
      if (length == 0 && !is_digit(file[at])) form += file[at];
      if (file[at] == '/') form.clear();
      at += std::max<std::size_t>(length, 1);
    }
    return {{hosts.begin(), hosts.end()}, form};
  }

 private:
  std::set<std::string> shapes_;
  std::map<std::string, std::string> full_names_;
};

std::optional<LogTime> if_real(const LogTime& time) {
  return (std::chrono::year{time.year} / time.month / time.day).ok() ? std::optional(time) : std::nullopt;
}

}  // namespace

std::optional<LogTime> date_in(std::string_view text) {
  static const RE2 kSpelt(
      R"(^(?:.*\s)?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w\w\w +\d\d? [\d:]{8} (?:(AM|PM) )?(?:\S+ )?(20\d\d)\b)");
  static const RE2 kDigits(
      R"((?:^|\D)(20[1-9]\d)[-_/.]?([01]\d)[-_/.]?([0-3]\d)(?:[-_T ]?([01]\d|2[0-3])[-:]?([0-5]\d)(?:[-:]?([0-5]\d))?)?(?:\D|$))");
  const re2::StringPiece piece(text.data(), text.size());
  LogTime time;
  std::string noon;
  if (RE2::PartialMatch(piece, kSpelt, &noon, &time.year)) {
    const std::optional<LogTime> clock = time_in(text);
    if (!clock) return std::nullopt;
    constexpr std::chrono::hours kHalfADay{12};
    return if_real(
        {time.year, clock->month, clock->day,
         noon.empty() ? clock->of_day : clock->of_day % kHalfADay + kHalfADay * (noon == "PM" ? 1 : 0)});
  }
  std::array<std::string, 3> clock;
  if (!RE2::PartialMatch(piece, kDigits, &time.year, &time.month, &time.day, clock.data(), &clock[1],
                         &clock[2]))
    return std::nullopt;
  for (const std::string& part : clock)
    time.of_day = 60 * time.of_day + std::chrono::seconds{to_number<int>(part).value_or(0)};
  return if_real(time);
}

std::optional<LogTime> date_of_line(std::string_view line) {
  constexpr std::size_t kStamp = 32;
  constexpr std::size_t kShortLine = 80;
  if (!contains(line, "20")) return std::nullopt;
  const std::string words = lowered(line.substr(0, kShortLine));
  if (line.size() < kShortLine && contains(words, ":") && !contains(words, "/") && !contains(words, "buil") &&
      !contains(words, "version") && !contains(words, "pid"))
    return date_in(line);
  const std::string_view stamp = trimmed(line).substr(0, kStamp);
  return stamp.starts_with("20") || stamp.starts_with("[20") ? date_in(stamp) : std::nullopt;
}

void date_by_file(const std::filesystem::path& path, BenchmarkRun& run) {
  // The innermost name counts, since an outer folder may have the day on which the series began.
  const std::string& name = run.file;
  for (std::size_t slash = name.size(); !run.date && slash != 0 && slash != name.npos;) {
    slash = name.rfind('/', slash - 1);
    if (const auto time = date_in(std::string_view(name).substr(slash + 1))) run.date = RunDate{*time};
  }
  struct stat status {};
  if (!run.date && path != "-" && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
    run.date = {utc_time_of(Nanos{std::chrono::seconds{status.st_mtime}}.count()), true};
}

void name_hosts_by_files(std::span<const ImportedFile> files, std::vector<BenchmarkRun>& runs) {
  KnownHosts known;
  for (const BenchmarkRun& run : runs) {
    for (const std::string& host : run.hosts) known.add(host);
  }
  std::set<std::string> with_runs;
  std::set<std::pair<std::string, std::size_t>> forms;
  for (const BenchmarkRun& run : runs) {
    if (!with_runs.insert(run.file).second || run.hosts.empty()) continue;
    const NamedHosts named = known.in_name(run.file);
    if (named.hosts == run.hosts) forms.emplace(named.form, named.hosts.size());
  }
  const auto hosts_of = [&](const std::string& file) {
    NamedHosts named = known.in_name(file);
    return forms.contains({named.form, named.hosts.size()}) ? named.hosts : std::vector<std::string>();
  };
  if (forms.empty()) return;
  for (BenchmarkRun& run : runs) {
    if (run.hosts.empty()) run.hosts = hosts_of(run.file);
  }
  for (const ImportedFile& file : files) {
    BenchmarkRun run{.place = file.name, .file = file.name, .cut_short = true};
    if (!with_runs.contains(file.name)) run.hosts = hosts_of(file.name);
    if (run.hosts.empty()) continue;
    date_by_file(file.path, run);
    runs.push_back(std::move(run));
  }
}

}  // namespace collsight::imports
