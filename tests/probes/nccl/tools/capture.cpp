#include "probes/nccl/tools/capture.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "probes/nccl/tools/capture_format.hpp"
#include "probes/nccl/translate.hpp"

namespace collsight::test {
namespace {

class Parser {
 public:
  Line parse(const std::string& text, std::size_t place) {
    words_ = std::istringstream(text);
    Line line;
    words_ >> line.thread >> line.verb;
    if (line.verb == "start") {
      parse_start(line, place);
    } else if (line.verb == "state" || line.verb == "stop") {
      line.handle = handles_.at(number());
      if (line.verb == "state") words_ >> line.state >> line.value;
    } else {
      parse_barrier(line, place);
    }
    if (words_.fail()) throw std::runtime_error("cannot read: " + text);
    for (const auto& needed : {line.handle, line.parent, line.group, barrier_}) {
      if (needed && *needed != place) line.after.push_back(*needed);
    }
    last_of_thread_[line.thread] = place;
    return line;
  }

 private:
  using Places = std::map<std::uint64_t, std::size_t>;

  static std::optional<std::size_t> place_of(const Places& places, std::uint64_t name) {
    const auto found = places.find(name);
    return found == places.end() ? std::nullopt : std::optional(found->second);
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    words_ >> value;
    return value;
  }

  void read(void*& handle) { handle = std::bit_cast<void*>(number()); }
  void read(std::uint8_t& small) { small = static_cast<std::uint8_t>(number()); }
  void read(std::integral auto& value) { words_ >> value; }
  /// NCCL's names are constants, each at one address.
  void read(const char*& name) {
    static auto& names = *new std::set<std::string>;
    std::string word;
    words_ >> word;
    name = word == "-" ? nullptr : names.insert(word).first->c_str();
  }

  void parse_start(Line& line, std::size_t place) {
    nccl::Event& event = line.event.event;
    line.bare_comm = number();
    line.comm = place_of(comms_, line.bare_comm);
    handles_[number()] = place;
    std::string type;
    words_ >> type;
    event.type = 1U << static_cast<unsigned>(std::ranges::find(kEventTypes, type) - kEventTypes.begin());
    read(event.parent);
    visit_members(event, [&](auto& member) { read(member); });
    line.parent = place_of(handles_, std::bit_cast<std::uint64_t>(event.parent));
    if (void** group = nccl::group_of(event)) {
      line.group = place_of(handles_, std::bit_cast<std::uint64_t>(*group));
      // NCCL enqueues a communicator's work one piece at a time.
      if (const auto before = place_of(last_task_, line.bare_comm)) line.after.push_back(*before);
      last_task_[line.bare_comm] = place;
    }
    if (event.type == nccl::kCollectiveCall || event.type == nccl::kMessageCall) {
      if (const auto before = place_of(last_call_, line.bare_comm)) line.after.push_back(*before);
      last_call_[line.bare_comm] = place;
    }
  }

  /// Comes after all the lines above it, and before all below.
  void parse_barrier(Line& line, std::size_t place) {
    if (line.verb == "init") {
      comms_[number()] = place;
      words_ >> line.told.id >> line.told.nodes >> line.told.ranks >> line.told.rank;
    } else if (line.verb == "finalize") {
      line.comm = comms_.at(number());
    } else if (!words_.eof()) {
      std::getline(words_ >> std::ws, line.rest);
    }
    for (const auto& [thread, last] : last_of_thread_) line.after.push_back(last);
    barrier_ = place;
  }

  std::istringstream words_;
  Places comms_, handles_, last_task_, last_call_;
  std::map<int, std::size_t> last_of_thread_;
  std::optional<std::size_t> barrier_;
};

}  // namespace

std::vector<Line> read_capture(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  Parser parser;
  std::vector<Line> lines;
  for (std::string text; std::getline(file, text);) {
    const std::size_t start = text.find_first_not_of(' ');
    if (start != std::string::npos && text[start] != '#') lines.push_back(parser.parse(text, lines.size()));
  }
  return lines;
}

}  // namespace collsight::test
