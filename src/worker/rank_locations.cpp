#include "worker/rank_locations.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/text.hpp"
#include "probes/writer/environment.hpp"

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

std::vector<RankPlace> gather_places(const World& world, Backend& backend) {
  const auto [location, node] = world.place(backend.rank());
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", location.host, location.pid,
                  location.device ? std::to_string(*location.device) : "", location.pci, node, location.gpu);
  std::array<double, kPlaceValues> values{};
  std::memcpy(values.data(), text.data(), std::min(text.size(), sizeof values - 1));
  const std::vector<double> all = backend.gather(values);
  std::vector<RankPlace> places;
  for (std::size_t at = 0; at < all.size(); at += kPlaceValues)
    places.push_back(place_from(reinterpret_cast<const char*>(&all[at])));
  return places;
}

RankPlace host_place() { return {{.host = record::host_name(), .pid = ::getpid()}, record::host_name()}; }

}  // namespace collsight::bench
