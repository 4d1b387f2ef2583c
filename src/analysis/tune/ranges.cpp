#include "analysis/tune/ranges.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::tune {

using rules::Range;

std::vector<Range> ranges_around(std::span<const Bytes> sizes) {
  std::vector<Range> ranges;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    ranges.push_back({at == 0 ? 0 : ranges.back().most + 1,
                      at + 1 < sizes.size() ? std::midpoint(sizes[at], sizes[at + 1]) : sizes[at]});
  }
  return ranges;
}

Range range_for(std::span<const Range> given, Bytes size) {
  const auto found = std::ranges::find_if(given, [size](const Range& range) { return range.holds(size); });
  return found != given.end() ? *found : Range{size, size};
}

std::vector<Range> parse_ranges(std::string_view text) {
  const auto size_of = [](std::string_view end) {
    const std::optional<Bytes> plain = to_number<Bytes>(trimmed(end));
    return plain ? *plain : parse_bytes(end);
  };
  std::vector<Range> ranges;
  for (const std::string_view part : split(text, ',')) {
    const std::vector<std::string_view> ends = split(part, '-');
    if (ends.size() != 2)
      throw Error(R"("{}" is not a range; expected MIN-MAX, such as 0-1024)", printable(part));
    ranges.push_back({size_of(ends[0]), size_of(ends[1])});
    if (ranges.back().least > ranges.back().most)
      throw Error(R"(the range "{}" ends before it begins)", printable(part));
  }
  return ranges;
}

}  // namespace collsight::tune
