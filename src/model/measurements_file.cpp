#include "model/measurements_file.hpp"

#include <array>
#include <cmath>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_limits.hpp"
#include "base/take_line.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using Object = nlohmann::ordered_json;

constexpr std::string_view kSchemaFamily = "collsight.measurements/";
constexpr std::string_view kMeasurementsSchema = "collsight.measurements/1";
/// About thirty million samples.
constexpr Bytes kLargestMeasurements = Bytes{256} << 20U;
/// Times outside a picosecond and eleven days are damage, and would overflow `Nanos` or a bandwidth.
constexpr double kShortestUs = 1e-6;
constexpr double kLongestUs = 1e12;

std::filesystem::path file_in(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? path / kMeasurementsName : path;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

Object parse_object(std::string_view line) {
  require_modest_json(line);
  Object object = Object::parse(line, nullptr, false);
  if (!object.is_object()) throw Error("not one valid JSON object; remove the line if it was cut short");
  return object;
}

bool has(const Object& object, const char* key) { return object.contains(key) && !object[key].is_null(); }

const Object& value_at(const Object& object, const char* key, Object::value_t type, const char* expected) {
  if (!has(object, key)) throw Error("\"{}\" is missing", key);
  if (object[key].type() != type) throw Error("\"{}\" must be {}", key, expected);
  return object[key];
}

template <class Whole>
Whole whole_at(const Object& object, const char* key, Whole least = 0) {
  constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<Whole>::max());
  const auto value = value_at(object, key, Object::value_t::number_unsigned, "a whole number, 0 or more")
                         .get<std::uint64_t>();
  if (value < static_cast<std::uint64_t>(least) || value > kMost) {
    throw Error("\"{}\" must be from {} to {}", key, least, kMost);
  }
  return static_cast<Whole>(value);
}

template <class Named>
Named named_at(const Object& object, const char* key) {
  const auto text = value_at(object, key, Object::value_t::string, "a text").get<std::string>();
  if (text == name(Named::unknown)) return Named::unknown;
  if (const std::optional<Named> value = from_name<Named>(text)) return *value;
  throw Error("unknown {} \"{:.40}\"; a newer collsight may know it", key, printable(text));
}

double number_at(const Object& object, const char* key) {
  if (!object[key].is_number() || object[key].get<double>() < 0 ||
      !std::isfinite(object[key].get<double>())) {
    throw Error("\"{}\" must be a number, 0 or more", key);
  }
  return object[key].get<double>();
}

bool truth_at(const Object& object, const char* key) {
  return value_at(object, key, Object::value_t::boolean, "true or false");
}

std::string text_at(const Object& object, const char* key) {
  return has(object, key) ? value_at(object, key, Object::value_t::string, "a text").get<std::string>() : "";
}

/// Empty if it is missing.
const Object& list_at(const Object& object, const char* key) {
  static const Object kEmpty = Object::array();
  return has(object, key) ? value_at(object, key, Object::value_t::array, "a list") : kEmpty;
}

std::vector<double> times_at(const Object& object, const char* key) {
  std::vector<double> times;
  for (const Object& time : list_at(object, key)) {
    if (!time.is_number() || time.get<double>() < kShortestUs || time.get<double>() > kLongestUs) {
      throw Error("\"{}\" must hold numbers from {} to {}", key, kShortestUs, kLongestUs);
    }
    times.push_back(time.get<double>());
  }
  return times;
}

RankLocation location_from(const Object& object) {
  RankLocation location{
      .host = text_at(object, "host"), .pci = text_at(object, "pci"), .gpu = text_at(object, "gpu")};
  if (has(object, "pid")) location.pid = whole_at<int>(object, "pid");
  if (has(object, "device")) location.device = whole_at<int>(object, "device");
  return location;
}

Measurements header_from(const Object& header) {
  const std::string schema =
      has(header, "schema") && header["schema"].is_string() ? header["schema"].get<std::string>() : "";
  if (!schema.starts_with(kSchemaFamily)) throw Error("not a file of collsight's measurements");
  if (schema != kMeasurementsSchema) {
    throw Error("this collsight reads {}, not {:.40}; use a newer one", kMeasurementsSchema, schema);
  }
  Measurements measurements;
  for (const auto& [key, value] : value_at(header, "setup", Object::value_t::object, "an object").items()) {
    if (!value.is_string()) throw Error("the setup's \"{:.40}\" must be a text", key);
    measurements.setup[key] = value.get<std::string>();
  }
  for (const Object& location : list_at(header, "seats"))
    measurements.locations.push_back(location_from(location));
  return measurements;
}

WrongResult wrong_result_from(const Object& object) {
  WrongResult result{.rank = whole_at<int>(object, "rank"),
                     .elements = whole_at<std::uint64_t>(object, "elements"),
                     .first = whole_at<std::uint64_t>(object, "first")};
  if (has(object, "source")) result.source = whole_at<int>(object, "source");
  return result;
}

void read_details(const Object& object, Series& series) {
  if (has(object, "reduction")) series.reduction = named_at<Reduction>(object, "reduction");
  if (has(object, "root")) series.root = whole_at<int>(object, "root");
  if (has(object, "timing")) series.timing = named_at<Timing>(object, "timing");
  if (has(object, "synchronised")) series.synchronised = truth_at(object, "synchronised");
  if (has(object, "calls_per_sample")) series.calls_per_sample = whole_at<int>(object, "calls_per_sample", 1);
  series.rank_times_us = times_at(object, "rank_times_us");
  series.call_times_us = times_at(object, "call_times_us");
  if (has(object, "enqueue_us")) series.enqueue_us = number_at(object, "enqueue_us");
  if (has(object, "dispatch_us")) series.dispatch_us = number_at(object, "dispatch_us");
  if (has(object, "error")) series.error = number_at(object, "error");
  for (const Object& member : list_at(object, "members")) {
    if (!member.is_number_unsigned() || member.get<std::uint64_t>() > std::numeric_limits<int>::max()) {
      throw Error("\"members\" must hold ranks");
    }
    series.members.push_back(member.get<int>());
  }
  if (has(object, "nodes")) series.nodes = whole_at<int>(object, "nodes", 1);
  if (has(object, "tier")) series.tier = whole_at<int>(object, "tier");
  if (has(object, "forced")) series.forced = truth_at(object, "forced");
  if (has(object, "run")) series.run = whole_at<int>(object, "run");
}

Series series_from(const Object& object) {
  Series series{.collective = named_at<Collective>(object, "collective"),
                .size = whole_at<Bytes>(object, "size_bytes"),
                .type = named_at<DataType>(object, "type"),
                .in_place = truth_at(object, "in_place")};
  if (!object.contains("ranks") || has(object, "ranks")) series.ranks = whole_at<int>(object, "ranks", 1);
  if (has(object, "algorithm")) series.algorithm = named_at<Algorithm>(object, "algorithm");
  if (has(object, "protocol")) series.protocol = named_at<Protocol>(object, "protocol");
  if (has(object, "channels")) series.channels = whole_at<int>(object, "channels");
  if (has(object, "wrong")) series.wrong = whole_at<std::uint64_t>(object, "wrong");
  series.times_us = times_at(object, "times_us");
  if (series.times_us.empty())
    throw Error("\"times_us\" is {}", has(object, "times_us") ? "empty" : "missing");
  for (const Object& result : list_at(object, "wrong_results")) {
    series.wrong_results.push_back(wrong_result_from(result));
  }
  read_details(object, series);
  return series;
}

template <class Value>
Object value_or_null(const std::optional<Value>& value) {
  return value ? Object(*value) : Object(nullptr);
}

template <class Named>
Object name_or_null(Named value) {
  return value == Named::unknown ? Object(nullptr) : Object(name(value));
}

/// Most series have few of them, so those that are unknown are left out.
void write_details(const Series& series, Object& object) {
  const auto add = [&object](const char* key, Object value) {
    if (!value.empty()) object[key] = std::move(value);
  };
  add("reduction", name_or_null(series.reduction));
  add("root", value_or_null(series.root));
  add("timing", name_or_null(series.timing));
  add("synchronised", value_or_null(series.synchronised));
  add("calls_per_sample", value_or_null(series.calls_per_sample));
  add("rank_times_us", series.rank_times_us);
  add("call_times_us", series.call_times_us);
  add("enqueue_us", value_or_null(series.enqueue_us));
  add("dispatch_us", value_or_null(series.dispatch_us));
  if (series.error && std::isfinite(*series.error)) add("error", *series.error);
  add("members", series.members);
  add("nodes", value_or_null(series.nodes));
  add("tier", value_or_null(series.tier));
  add("forced", value_or_null(series.forced));
  add("run", value_or_null(series.run));
}

Object object_from(const Series& series) {
  Object object{{"collective", name(series.collective)},
                {"size_bytes", series.size},
                {"type", name(series.type)},
                {"ranks", series.ranks > 0 ? Object(series.ranks) : Object(nullptr)},
                {"in_place", series.in_place},
                {"algorithm", name_or_null(series.algorithm)},
                {"protocol", name_or_null(series.protocol)},
                {"channels", value_or_null(series.channels)},
                {"wrong", value_or_null(series.wrong)},
                {"times_us", series.times_us}};
  for (const WrongResult& result : series.wrong_results) {
    object["wrong_results"].push_back({{"rank", result.rank},
                                       {"elements", result.elements},
                                       {"first", result.first},
                                       {"source", value_or_null(result.source)}});
  }
  write_details(series, object);
  return object;
}

std::string line_from(const Object& object) {
  return object.dump(-1, ' ', false, Object::error_handler_t::replace) + '\n';
}

}  // namespace

Measurements read_measurements(const std::filesystem::path& file_or_run_folder) {
  const std::filesystem::path file = file_in(file_or_run_folder);
  return parse_measurements(read_file(file, kLargestMeasurements), file.string());
}

Measurements parse_measurements(std::string_view content, std::string_view name) {
  std::optional<Measurements> measurements;
  content = without_byte_order_mark(content);
  for (std::size_t number = 1; !content.empty(); ++number) {
    const std::string_view line = take_line(content);
    if (trimmed(line).empty()) continue;
    try {
      if (measurements) {
        measurements->series.push_back(series_from(parse_object(line)));
      } else if (line.find(kSchemaFamily) != std::string_view::npos) {
        measurements = header_from(parse_object(line));
      } else {
        throw Error("not a file of collsight's measurements");
      }
    } catch (const Error& error) {
      throw Error("{}:{}: {}", name, number, printable(error.what()));
    }
  }
  if (!measurements) throw Error("{}: empty; expected collsight's measurements", name);
  return *std::move(measurements);
}

bool holds_measurements(const std::filesystem::path& file_or_run_folder) {
  const std::filesystem::path file = file_in(file_or_run_folder);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  // A tool that sorts keys may put the setup first.
  std::array<char, 65536> beginning{};
  std::ifstream(file, std::ios::binary).read(beginning.data(), beginning.size());
  return std::string_view(beginning.data(), beginning.size()).find(kSchemaFamily) != std::string_view::npos;
}

void write_measurements(const std::filesystem::path& file, const Measurements& measurements) {
  Object header{{"schema", kMeasurementsSchema}, {"setup", measurements.setup}};
  for (const RankLocation& location : measurements.locations) {
    header["seats"].push_back({{"host", location.host},
                               {"pid", location.pid},
                               {"device", value_or_null(location.device)},
                               {"pci", location.pci},
                               {"gpu", location.gpu}});
  }
  std::string content = line_from(header);
  for (const Series& series : measurements.series) content += line_from(object_from(series));
  write_file(file, content);
}

void append_series(const std::filesystem::path& file, const Series& series) {
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  stream << line_from(object_from(series));
  stream.close();
  if (!stream) throw Error("{}: cannot write: {}", file.string(), last_system_error());
}

bool GrowingMeasurements::read_into(Measurements& measurements) {
  std::ifstream stream(file_, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(done_));
  for (std::string line; std::getline(stream, line) && !stream.eof(); done_ += line.size() + 1) {
    if (done_ == 0) {
      measurements = header_from(parse_object(line));
    } else {
      measurements.series.push_back(series_from(parse_object(line)));
    }
  }
  return done_ > 0;
}

}  // namespace collsight
