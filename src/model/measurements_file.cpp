#include "model/measurements_file.hpp"

#include <array>
#include <cmath>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using Object = nlohmann::ordered_json;

constexpr std::string_view kSchemaFamily = "collsight.measurements/";
constexpr std::string_view kMeasurementsSchema = "collsight.measurements/1";
/// About thirty million samples.
constexpr Bytes kLargestMeasurements = Bytes{256} << 20U;
/// The format itself nests three deep. Copying a much deeper value would overflow the stack.
constexpr int kDeepestNesting = 16;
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
  const auto limit_depth = [](int depth, Object::parse_event_t /*event*/, Object& /*value*/) {
    if (depth > kDeepestNesting) throw Error("nested more than {} deep", kDeepestNesting);
    return true;
  };
  Object object = Object::parse(line, limit_depth, false);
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

std::map<std::string, std::string> setup_from(const Object& header) {
  const std::string schema =
      has(header, "schema") && header["schema"].is_string() ? header["schema"].get<std::string>() : "";
  if (!schema.starts_with(kSchemaFamily)) throw Error("not a file of collsight's measurements");
  if (schema != kMeasurementsSchema) {
    throw Error("this collsight reads {}, not {:.40}; use a newer one", kMeasurementsSchema, schema);
  }
  std::map<std::string, std::string> setup;
  for (const auto& [key, value] : value_at(header, "setup", Object::value_t::object, "an object").items()) {
    if (!value.is_string()) throw Error("the setup's \"{:.40}\" must be a text", key);
    setup[key] = value.get<std::string>();
  }
  return setup;
}

WrongResult wrong_result_from(const Object& object) {
  WrongResult result{.rank = whole_at<int>(object, "rank"),
                     .elements = whole_at<std::uint64_t>(object, "elements"),
                     .first = whole_at<std::uint64_t>(object, "first")};
  if (has(object, "source")) result.source = whole_at<int>(object, "source");
  return result;
}

Series series_from(const Object& object) {
  Series series{.collective = named_at<Collective>(object, "collective"),
                .size = whole_at<Bytes>(object, "size_bytes"),
                .type = named_at<DataType>(object, "type"),
                .ranks = whole_at<int>(object, "ranks", 1),
                .in_place = value_at(object, "in_place", Object::value_t::boolean, "true or false")};
  if (has(object, "algorithm")) series.algorithm = named_at<Algorithm>(object, "algorithm");
  if (has(object, "protocol")) series.protocol = named_at<Protocol>(object, "protocol");
  if (has(object, "channels")) series.channels = whole_at<int>(object, "channels");
  if (has(object, "wrong")) series.wrong = whole_at<std::uint64_t>(object, "wrong");
  for (const Object& time : value_at(object, "times_us", Object::value_t::array, "a list")) {
    if (!time.is_number() || time.get<double>() < kShortestUs || time.get<double>() > kLongestUs) {
      throw Error("\"times_us\" must hold numbers from {} to {}", kShortestUs, kLongestUs);
    }
    series.times_us.push_back(time.get<double>());
  }
  if (series.times_us.empty()) throw Error("\"times_us\" is empty");
  if (has(object, "wrong_results")) {
    for (const Object& result : value_at(object, "wrong_results", Object::value_t::array, "a list")) {
      series.wrong_results.push_back(wrong_result_from(result));
    }
  }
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

Object object_from(const Series& series) {
  Object object{{"collective", name(series.collective)},
                {"size_bytes", series.size},
                {"type", name(series.type)},
                {"ranks", series.ranks},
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
  return object;
}

std::string line_from(const Object& object) {
  return object.dump(-1, ' ', false, Object::error_handler_t::replace) + '\n';
}

}  // namespace

Measurements read_measurements(const std::filesystem::path& file_or_run_folder) {
  const std::filesystem::path file = file_in(file_or_run_folder);
  const std::string content = read_file(file, kLargestMeasurements);
  std::optional<Measurements> measurements;
  std::size_t number = 0;
  for (const std::string_view line : split(without_byte_order_mark(content), '\n')) {
    ++number;
    if (trimmed(line).empty()) continue;
    try {
      if (measurements) {
        measurements->series.push_back(series_from(parse_object(line)));
      } else if (line.find(kSchemaFamily) != std::string_view::npos) {
        measurements = Measurements{.setup = setup_from(parse_object(line))};
      } else {
        throw Error("not a file of collsight's measurements");
      }
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file.string(), number, error.what());
    }
  }
  if (!measurements) throw Error("{}: empty; expected collsight's measurements", file.string());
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
  std::string content = line_from({{"schema", kMeasurementsSchema}, {"setup", measurements.setup}});
  for (const Series& series : measurements.series) content += line_from(object_from(series));
  write_file(file, content);
}

}  // namespace collsight
