#include "trace/stacks_file.hpp"

#include <array>

#include "base/error.hpp"
#include "base/input.hpp"
#include "base/json.hpp"
#include "base/lookup.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

constexpr std::string_view kStacksSchema = "collsight.stacks/1";
/// Twice what `record` lets a file grow to.
constexpr Bytes kLargestStacksFile = Bytes{8} << 20U;
constexpr std::size_t kDeepestStack = 256;
constexpr std::size_t kLongestStackText = 512;
/// 73 years, so that sums of times cannot overflow.
constexpr std::int64_t kLatestStackTime = std::int64_t{1} << 61U;

constexpr std::array<std::string_view, 4> kObstacleNames{"not_python", "no_py_spy", "not_permitted",
                                                         "py_spy_failed"};

using KnownFrames = std::vector<std::shared_ptr<const StackFrame>>;

/// The end of a path or of a C++ name says most.
std::string end_of(const std::string& text) {
  return text.substr(text.size() - std::min(text.size(), kLongestStackText));
}

std::string stack_text(const Json& object, const char* key) { return end_of(object.value(key, "")); }

std::int64_t count_in(const Json& value, std::int64_t most, const char* what) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > static_cast<std::uint64_t>(most))
    throw Error("{} is no whole number from 0 to {}", what, most);
  return value.get<std::int64_t>();
}

std::uint32_t thread_in(const Json& object) {
  return static_cast<std::uint32_t>(count_in(object.at("thread"), INT32_MAX, "thread"));
}

/// A list that is left out is empty.
const Json::array_t& list_in(const Json& object, const char* key) {
  static const Json::array_t kNone;
  return object.contains(key) ? object.at(key).get_ref<const Json::array_t&>() : kNone;
}

void add_known_frame(const Json& line, KnownFrames& known) {
  if (line.at("frame") != known.size()) throw Error("expected frame {}", known.size());
  known.push_back(std::make_shared<const StackFrame>(
      StackFrame{stack_text(line, "function"), stack_text(line, "file"),
                 static_cast<int>(count_in(line.at("line"), INT32_MAX, "line")), line.value("native", false),
                 line.value("gc", false)}));
}

StackSample stack_sample_from(const Json& line, const KnownFrames& known) {
  StackSample sample{.time = Nanos{count_in(line.at("monotonic_ns"), kLatestStackTime, "monotonic_ns")},
                     .obstacle = named_among<StackObstacle>(kObstacleNames, line.value("obstacle", ""))};
  for (const Json& each : list_in(line, "stacks")) {
    ThreadStack& stack = sample.stacks.emplace_back(ThreadStack{thread_in(each)});
    stack.has_interpreter = each.value("gil", false);
    if (list_in(each, "frames").size() > kDeepestStack)
      throw Error("a stack has more than {} frames, which is the limit", kDeepestStack);
    for (const Json& number : list_in(each, "frames")) {
      const auto place = static_cast<std::size_t>(count_in(number, INT32_MAX, "a frame"));
      if (place >= known.size()) throw Error("no earlier line has frame {}", place);
      stack.frames.push_back(known[place]);
    }
  }
  for (const Json& each : list_in(line, "threads")) {
    KernelState& thread = sample.threads.emplace_back(
        KernelState{thread_in(each), stack_text(each, "name"), stack_text(each, "state"),
                    stack_text(each, "wchan"), stack_text(each, "syscall")});
    for (const Json& function : list_in(each, "stack")) thread.stack.push_back(end_of(function));
  }
  return sample;
}

/// Gives an error of `read` its place.
void read_stacks_line(const Input& input, std::size_t number, std::string_view text,
                      const std::function<void(const Json&)>& read) {
  try {
    read(parse_json(text));
  } catch (const Error& error) {
    throw Error("{}:{}: {}", input.name(), number, error.what());
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw Error("{}:{}: {}", input.name(), number, printable(message.substr(message.find("] ") + 2, 200)));
  }
}

StacksHeader header_of_stacks(const Input& input) {
  StacksHeader header;
  read_stacks_line(
      input, 1, input.beginning().substr(0, input.beginning().find('\n')), [&](const Json& line) {
        if (const std::string schema = stack_text(line, "schema"); schema != kStacksSchema)
          throw Error("the schema is \"{}\", and this collsight reads {}", printable(schema), kStacksSchema);
        header = {line.at("host"), static_cast<int>(count_in(line.at("pid"), INT32_MAX, "pid")),
                  Nanos{count_in(line.at("monotonic_ns"), kLatestStackTime, "monotonic_ns")},
                  Nanos{count_in(line.at("realtime_ns"), 2 * kLatestStackTime, "realtime_ns")}};
      });
  return header;
}

}  // namespace

std::string StacksEncoder::header_line(const StacksHeader& header) {
  return json_line({{"schema", kStacksSchema},
                    {"host", header.host},
                    {"pid", header.pid},
                    {"monotonic_ns", header.monotonic.count()},
                    {"realtime_ns", header.realtime.count()}});
}

std::string StacksEncoder::lines_of(const StackSample& sample) {
  std::string lines;
  const auto number_of = [&](const StackFrame& frame) {
    const auto [known, is_new] = numbers_.try_emplace(frame, numbers_.size());
    if (!is_new) return known->second;
    Json line{{"frame", known->second},
              {"function", end_of(frame.function)},
              {"file", end_of(frame.file)},
              {"line", std::max(frame.line, 0)}};
    if (frame.native) line["native"] = true;
    if (frame.collects_garbage) line["gc"] = true;
    lines += json_line(line);
    return known->second;
  };
  Json line{{"monotonic_ns", sample.time.count()}};
  for (const ThreadStack& stack : sample.stacks) {
    Json numbers = Json::array();
    // A stack that is too deep loses its middle.
    for (std::size_t at = 0; at < stack.frames.size(); ++at) {
      if (at < kDeepestStack / 2 || stack.frames.size() - at <= kDeepestStack / 2)
        numbers.push_back(number_of(*stack.frames[at]));
    }
    line["stacks"].push_back({{"thread", stack.thread}, {"frames", std::move(numbers)}});
    if (stack.has_interpreter) line["stacks"].back()["gil"] = true;
  }
  for (const KernelState& each : sample.threads) {
    line["threads"].push_back({{"thread", each.thread},
                               {"name", each.name},
                               {"state", each.state},
                               {"wchan", each.wchan},
                               {"syscall", each.syscall},
                               {"stack", each.stack}});
  }
  if (sample.obstacle) line["obstacle"] = kObstacleNames.at(static_cast<std::size_t>(*sample.obstacle));
  return lines + json_line(line);
}

StacksHeader read_stacks_header(const std::filesystem::path& file) { return header_of_stacks(Input(file)); }

void read_stack_samples(const std::filesystem::path& file, const std::function<void(StackSample)>& visit) {
  Input input(file);
  header_of_stacks(input);
  const std::string text = input.read_all(kLargestStacksFile);
  const std::vector<std::string_view> lines = split(text, '\n');
  KnownFrames known;
  for (std::size_t at = 1; at + 1 < lines.size(); ++at) {
    if (trimmed(lines[at]).empty()) continue;
    read_stacks_line(input, at + 1, lines[at], [&](const Json& line) {
      if (!line.is_object()) throw Error("expected an object");
      if (line.contains("frame")) add_known_frame(line, known);
      if (line.contains("monotonic_ns")) visit(stack_sample_from(line, known));
    });
  }
}

}  // namespace collsight
