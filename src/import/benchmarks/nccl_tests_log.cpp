// The text that nccl-tests and rccl-tests print: any number of runs, among other output.
#include <algorithm>
#include <deque>
#include <utility>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "import/benchmarks/copies.hpp"
#include "import/benchmarks/nccl_table.hpp"
#include "import/benchmarks/origin.hpp"
#include "import/streams/pattern_set.hpp"

namespace collsight::imports {
namespace {

constexpr std::size_t kMostRunSettings = 256;
/// A script prints its date at the top, or after the run before. Elsewhere the search would slow a job's log.
constexpr std::size_t kLinesWithDate = 200;

std::string_view word_following(const Words& words, std::string_view name) {
  const auto found = std::ranges::find_if(words, [name](std::string_view word) {
    return word.starts_with(name) && (word.size() == name.size() || word.substr(name.size()) == ":");
  });
  return words.end() - found >= 2 ? found[1] : std::string_view();
}

bool is_assignment(std::string_view word) {
  return (word.starts_with("NCCL_") || word.starts_with("RCCL_")) && contains(word, "=");
}

/// "AllReduce: 1048576 Bytes -> Algo RING proto LL128 channel{Lo..Hi}={0..15}", under
/// NCCL_DEBUG_SUBSYS=TUNING.
void read_choice(std::string_view text, BenchmarkSweep& sweep) {
  const std::optional<Bytes> bytes = to_number<Bytes>(word_after(text, ": "));
  UsedChoice choice{named_by<Algorithm>(word_after(text, " Algo ")),
                    named_by<Protocol>(word_after(text, " proto "))};
  const std::string_view range = word_after(text, "}={");
  const std::vector<std::string_view> ends = split(range.substr(0, range.find('}')), '.');
  const auto low = to_number<std::uint8_t>(ends.front());
  const auto high = to_number<std::uint8_t>(ends.back());
  if (low && high && *high >= *low) choice.channels = *high - *low + 1;
  if (bytes && choice.algorithm != Algorithm::unknown) sweep.choices[*bytes] = choice;
}

class NcclTestsReader {
 public:
  explicit NcclTestsReader(ImportedFile& file) : file_(file) {}

  bool read(const LogLine& line) {
    const bool is_in_run = stage_ != LogSection::none && stage_ != LogSection::summary;
    if (is_in_run || may_be_of_a_run(line)) {
      if (stage_ < LogSection::header || stage_ == LogSection::summary) read_date(line);
      read_text(line, words_of(line.text));
      if (is_in_run) quiet_from_ = line.number;
    } else if (line.number < quiet_from_ + kLinesWithDate) {
      read_date(line);
    }
    if (line.message) read_message(line.message->text);
    return false;
  }

  void finish() {
    close_run();
    if (const std::optional<SeparateCopies> separate = copies_.found(); separate && !sweeps_.empty()) {
      // Their lines are mixed, so that none can be judged by itself.
      for (BenchmarkSweep& sweep : sweeps_) {
        sweep.run.separate = separate;
        sweep.run.stood_before_rows = false;
      }
    }
    // Processes that each run alone print over each other, so that some of their preambles get no rows.
    const auto ran_alone = [](const BenchmarkSweep& sweep) {
      return sweep.locations.size() == 1 && sweep.locations.contains(0) && !sweep.rows.empty();
    };
    if (std::ranges::any_of(sweeps_, ran_alone)) {
      std::erase_if(sweeps_, [](const BenchmarkSweep& sweep) {
        return sweep.rows.empty() && sweep.locations.size() <= 1 && sweep.run.failure.empty();
      });
    }
    for (BenchmarkSweep& sweep : sweeps_) {
      file_.formats.insert(sweep.run.setup.at("tool") == "rccl-tests" ? "rccl-tests" : "nccl-tests");
      file_.parts.emplace_back(std::move(sweep));
    }
  }

 private:
  /// What a run prints, in its order. A step back begins the next run.
  enum class LogSection : std::uint8_t { none, version, name, options, locations, header, rows, summary };

  void read_date(const LogLine& line) {
    if (const std::optional<LogTime> time = line.message ? std::nullopt : date_of_line(line.all))
      date_ = time;
  }

  void enter(LogSection stage, std::size_t line) {
    if (stage < stage_ || (stage == stage_ && stage < LogSection::locations)) close_run();
    if (stage_ == LogSection::none) {
      sweep_ = std::exchange(next_, {});
      sweep_.run.file = file_.name;
      if (date_) sweep_.run.date = RunDate{*date_};
      copies_.begin(std::exchange(launched_, 0));
      sweep_.run.place = place_of(file_.name, line);
      sweep_.run.cut_short = true;
      sweep_.run.setup.insert({{"backend", "nccl"}, {"tool", "nccl-tests"}});
    }
    stage_ = stage;
  }

  void close_run() {
    table_.finish();
    table_.end();
    sweep_.run.stood_before_rows = stage_ == LogSection::header && sweep_.run.failure.empty();
    // A line that only looks like a rank's makes no run.
    const bool is_run = stage_ >= LogSection::header || sweep_.calls_per_sample || sweep_.named;
    if (stage_ != LogSection::none && is_run) sweeps_.push_back(std::exchange(sweep_, {}));
    stage_ = LogSection::none;
  }

  void read_text(const LogLine& line, const Words& words) {
    if (NcclTable::is_header(words)) {
      enter(LogSection::header, line.number);
      table_.read_header(words);
      if (table_.gives_cpu_time()) sweep_.timing = Timing::enqueue;
    } else if (!read_preamble(line, words) && !read_location(line, words) && !read_ending(line)) {
      if (table_.read(line, words)) {
        stage_ = std::max(stage_, LogSection::rows);
      } else {
        read_command(words);
      }
    }
  }

  bool read_preamble(const LogLine& line, const Words& words) {
    std::map<std::string, std::string>& setup = sweep_.run.setup;
    if (contains(line.text, "nccl-tests version ")) {
      enter(LogSection::version, line.number);
      setup["tool"] = "nccl-tests " + excerpt(word_after(line.text, "version "), 20);
      if (const auto code = to_number<int>(word_after(line.text, "nccl-library=")))
        setup["library"] = library_of_code(*code);
    } else if (const auto program = text_after(line.text, "Collective test starting:")) {
      enter(LogSection::name, line.number);
      sweep_.named = collective_in(*program);
    } else if (contains(line.text, "nThread") && contains(line.text, "minBytes")) {
      enter(LogSection::options, line.number);
      copies_.see_options();
      // The first "iters:" is the warm-up's, except in rccl-tests of 2020 to 2022.
      const std::string_view timed =
          text_after(line.text, contains(line.text, "warmupIters") ? "warmupIters:" : "warmup iters:")
              .value_or("");
      const int iterations = to_number<std::uint16_t>(word_after(timed, "iters:")).value_or(0);
      const int grouped = to_number<std::int16_t>(word_after(timed, "agg iters:")).value_or(1);
      if (iterations > 0 && grouped > 0) sweep_.calls_per_sample = iterations * grouped;
      sweep_.synchronised = false;
      for (const auto& [name, key] : {std::pair{"nGpus", "gpus_per_thread"}, {"graph", "graph_launches"}}) {
        if (const std::string_view value = word_following(words, name); !value.empty())
          setup[key] = excerpt(value, 20);
      }
    } else if (contains(line.whole, "rccl-tests: Version")) {
      (stage_ == LogSection::none || stage_ > LogSection::locations ? next_ : sweep_).run.setup["tool"] =
          "rccl-tests";
    } else if (contains(line.text, "Blocking Enabled")) {
      sweep_.synchronised = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_location(const LogLine& line, const Words& words) {
    const std::optional<int> rank = to_number<int>(word_following(words, "Rank"));
    if (!rank || *rank < 0 || *rank >= kMostImportedRanks) return false;
    const std::string_view host = word_following(words, "on");
    const std::optional<int> device = to_number<int>(word_following(words, "device"));
    const std::optional<std::string_view> address =
        text_after(text_after(line.text, "device").value_or(""), "[");
    if (host.empty() || !device || !address) return false;
    enter(LogSection::locations, line.number);
    file_.splitter.learn_host(short_name(host));
    sweep_.locations[*rank] = {.host = excerpt(host),
                               .pid = to_number<int>(word_following(words, "Pid")).value_or(0),
                               .device = device,
                               .pci = excerpt(address->substr(0, address->find(']'))),
                               .gpu = excerpt(text_after(*address, "]").value_or(""))};
    copies_.add(*rank, sweep_.locations[*rank]);
    if (const std::optional<int> group = to_number<int>(word_following(words, "Group")))
      sweep_.groups[*rank] = *group;
    return true;
  }

  bool read_ending(const LogLine& line) {
    if (stage_ == LogSection::none) return false;
    BenchmarkRun& run = sweep_.run;
    const bool timed_out = contains(line.text, "Test timeout (");
    if (const auto count = text_after(line.text, "Out of bounds values")) {
      run.failed_checks +=
          to_number<std::uint32_t>(word_after(*count, ":")).value_or(contains(*count, "FAILED") ? 1 : 0);
    } else if (const auto program = text_after(line.text, "Collective test concluded:")) {
      if (!sweep_.named) sweep_.named = collective_in(*program);
    } else if (timed_out || contains(line.text, "Test NCCL failure") ||
               contains(line.text, "Test CUDA failure") || contains(line.text, "Test HIP failure")) {
      if (!run.failure.empty()) return true;
      run.failure = excerpt(line.text.substr(line.text.find("Test ")), 300);
      run.timed_out = timed_out;
      const Words before = words_of(line.whole.substr(0, line.whole.find(": Test ")));
      for (const auto& [rank, location] : sweep_.locations) {
        if (!before.empty() && before.back().ends_with(location.host) &&
            location.host.size() > run.failed_host.size())
          run.failed_host = location.host;
      }
      // It may follow the first piece of a row.
      return false;
    } else if (contains(line.text, "Avg bus bandwidth")) {
      copies_.see_summary();
    } else {
      return false;
    }
    run.cut_short = false;
    stage_ = LogSection::summary;
    table_.end();
    return true;
  }

  void read_command(const Words& words) {
    const auto is_program = [](std::string_view word) { return contains(word, "_perf"); };
    const auto is_shell = [](std::string_view word) {
      return is_assignment(word) || word == "export" || word == "-x" || word == "\\" || word == "+" ||
             word == "$";
    };
    const bool runs_it = std::ranges::any_of(words, is_program);
    // Prose may speak of a setting too.
    if (words.empty() || (!runs_it && words.back() != "\\" && !std::ranges::all_of(words, is_shell))) return;
    if (runs_it) next_.command.clear();
    launched_ = std::max(launched_, processes_launched(words));
    for (const std::string_view word : words) {
      if (is_program(word)) next_.command += std::string(word.substr(word.rfind('/') + 1)) + ' ';
      if (!is_assignment(word) || next_.run.setup.size() >= kMostRunSettings) continue;
      std::string value(word.substr(word.find('=') + 1));
      std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
      const std::string_view name = word.substr(0, word.find('='));
      if (!contains(value, "$")) next_.run.setup[excerpt(name)] = storable_value(name, excerpt(value));
    }
  }

  /// Most lines of a long log are a training job's, and are passed over at this one look.
  bool may_be_of_a_run(const LogLine& line) {
    static constexpr auto kMarks = std::to_array<std::string_view>(
        {"_perf", "NCCL_", "RCCL_", "-tests", "Thread", "Collective", " device", "busbw", "BusBW", "BUSBW",
         "Busbw", "busBw", "-place", "(elements)", "Test ", "Blocking", "bounds", "float", "bandwidth"});
    static const PatternSet kSet(kMarks);
    if (line.text.empty()) return false;
    // Or it may be a row, whose cells are padded unless it was pasted.
    if (is_digit(line.text.front()) || line.text.front() == '|' || line.text.ends_with('\\') ||
        contains(line.text, "\t"))
      return true;
    kSet.match(line.whole, marks_);
    return !marks_.empty();
  }

  void read_message(std::string_view text) {
    // After the summary, NCCL is only shutting down; what it says of itself then is the next run's.
    BenchmarkSweep& sweep = stage_ == LogSection::none || stage_ == LogSection::summary ? next_ : sweep_;
    if (const std::string library = library_in(text); !library.empty()) {
      sweep.run.setup["library"] = library;
    } else if (const auto setting = setting_in(text); setting && sweep.run.setup.size() < kMostRunSettings) {
      sweep.run.setup[setting->first] = setting->second;
    } else if (text.starts_with("Using network ")) {
      sweep.run.setup["network"] = excerpt(text_after(text, "network ").value_or(""), 40);
    } else if (text.starts_with("NET/IB : Using ")) {
      const auto cards = std::ranges::count(text.substr(0, text.find(';')), '/') - 1;
      std::string& fewest = sweep.run.setup["cards"];
      fewest = std::to_string(std::min<std::int64_t>(cards, to_number<std::int64_t>(fewest).value_or(cards)));
    } else if (&sweep == &sweep_ && contains(text, "Bytes -> Algo ")) {
      read_choice(text, sweep);
    }
  }

  ImportedFile& file_;
  LogSection stage_ = LogSection::none;
  BenchmarkSweep sweep_;
  BenchmarkSweep next_;  ///< What is known of the next run before it begins.
  std::vector<BenchmarkSweep> sweeps_;
  std::optional<LogTime> date_;
  std::size_t quiet_from_ = 0;  ///< The last line of a run.
  int launched_ = 0;            ///< The processes that the next run's command asks for.
  CopyWatch copies_;
  std::vector<PatternMatch> marks_;
  NcclTable table_{file_, sweep_.rows};
};

/// pdsh and clush mix the lines of runs on many hosts, and put its host before each.
class ReaderByHost final : public LineReader {
 public:
  explicit ReaderByHost(ImportedFile& file) : file_(file) { readers_.emplace_back(file); }

  bool read(const LogLine& line) override {
    if (line.tag.empty() || !is_letter(line.tag.front())) return readers_.front().read(line);
    auto own = by_tag_.find(line.tag);
    if (own == by_tag_.end() && begins_a_run(line.text) && by_tag_.size() < kMostTags)
      own = by_tag_.emplace(line.tag, by_tag_.empty() ? &readers_.front() : &readers_.emplace_back(file_))
                .first;
    return (own != by_tag_.end() ? *own->second : readers_.front()).read(line);
  }

  void finish() override {
    for (NcclTestsReader& reader : readers_) reader.finish();
  }

 private:
  static constexpr std::size_t kMostTags = 1 << 16;

  static bool begins_a_run(std::string_view text) {
    return text.starts_with("# nThread") || text.starts_with("# nccl-tests version") ||
           text.starts_with("# Collective test starting");
  }

  ImportedFile& file_;
  std::deque<NcclTestsReader> readers_;
  std::map<std::string, NcclTestsReader*, std::less<>> by_tag_;
};

}  // namespace

extern const Format kNcclTestsLog{"nccl-tests", nullptr, make_reader<ReaderByHost>, join_sweeps};

}  // namespace collsight::imports
