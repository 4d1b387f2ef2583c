// Perfetto's track events as protobuf packets. The field numbers are those of its protos/perfetto/trace/.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "trace/trace.hpp"

namespace collsight::perfetto {

using TrackId = std::uint64_t;
using FlowId = std::uint64_t;

struct Argument {
  std::string_view name;
  std::variant<std::int64_t, double, std::string> value;
};

/// A part of a slice, drawn beneath it.
struct Phase {
  std::string_view name;
  Nanos start{};
  Nanos end{};  ///< May be unknown, in the last.
};

struct Slice {
  std::string name;
  Nanos start{};
  Nanos end{};  ///< Unknown if it never ended.
  std::vector<Argument> arguments;
  std::vector<Phase> phases;
  std::vector<FlowId> flows_out;
  std::vector<FlowId> flows_in;
};

class Packets {
 public:
  /// `origin_ns` is added to every time.
  Packets(std::function<void(std::string_view)> sink, std::int64_t origin_ns);

  TrackId process(std::int32_t pid, std::string_view name);
  /// One that `counts` takes values, and any other slices.
  TrackId track(TrackId process, std::string_view name, bool counts);
  void value(TrackId counter, Nanos time, double value);

  /// Slices may overlap: they are spread over tracks of one name, which Perfetto shows as one.
  void row(TrackId process, std::string_view name, std::string_view category, std::vector<Slice> slices);

 private:
  enum NameKind : std::uint8_t { kCategories, kEvents, kArguments };

  void begin(TrackId track, std::string_view category, const Slice& slice);
  void end(TrackId track, Nanos time, const std::vector<FlowId>& flows_in);
  std::uint64_t intern(NameKind kind, std::string_view name);
  void send_event(Nanos time);
  void send_packet();

  std::function<void(std::string_view)> sink_;
  std::int64_t origin_ns_;
  TrackId tracks_ = 0;
  std::array<std::map<std::string, std::uint64_t, std::less<>>, 3> names_;
  /// Messages in the making, kept for their memory.
  std::string new_names_, event_, packet_, framed_;
};

}  // namespace collsight::perfetto
