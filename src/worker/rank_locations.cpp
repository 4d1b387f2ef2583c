#include "worker/rank_locations.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::bench {
namespace {

/// 400 bytes: a host's name has at most 64, twice, and a GPU's name some dozens.
constexpr std::size_t kPlaceValues = 50;

RankPlace place_from(std::string_view text) {
  std::vector<std::string_view> fields = split(text, '\n');
  fields.resize(6);
  return {{std::string(fields[0]), to_number<int>(fields[1]).value_or(0), to_number<int>(fields[2]),
           std::string(fields[3]), std::string(fields[5])},
          std::string(fields[4])};
}

}  // namespace

std::vector<RankPlace> gather_places(const RankPlace& own, Backend& world) {
  const RankLocation& location = own.location;
  const std::string text = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", location.host, location.pid,
                                       location.device ? std::to_string(*location.device) : "", location.pci,
                                       own.node, location.gpu);
  std::array<double, kPlaceValues> values{};
  std::memcpy(values.data(), text.data(), std::min(text.size(), sizeof values - 1));
  const std::vector<double> all = world.gather(values);
  std::vector<RankPlace> places;
  for (std::size_t at = 0; at < all.size(); at += kPlaceValues)
    places.push_back(place_from(reinterpret_cast<const char*>(&all[at])));
  return places;
}

RankPlace host_place() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return {{.host = name.data(), .pid = ::getpid()}, name.data()};
}

}  // namespace collsight::bench
