// Values as the cells of an exported table: what is unknown becomes the empty cell.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "output/export/table.hpp"

namespace collsight::cells {

using Cell = ExportTable::Cell;
using RowVisit = std::function<void(ExportTable::Row)>;

template <const std::string_view& kSchema>
using RowOf = std::array<Cell, std::ranges::count(kSchema, ',') + 1>;

inline Cell only_if(bool is_known, Cell value) { return is_known ? value : Cell(); }
inline Cell whole(std::int64_t value) { return value; }
inline Cell real(double value) { return only_if(std::isfinite(value), value); }
inline Cell text(std::string_view value) { return only_if(!value.empty(), value); }
inline Cell micros(Nanos time) { return only_if(known(time), to_us(time)); }
inline Cell micros(std::optional<Nanos> time) { return micros(time.value_or(kUnknownTime)); }
inline Cell between(Nanos start, Nanos end) {
  return known(start) && known(end) ? micros(end - start) : Cell();
}
inline Cell maybe(std::optional<std::uint64_t> count) { return count ? *count : Cell(); }
inline Cell maybe(std::optional<int> number) { return number ? whole(*number) : Cell(); }

template <class Named>
Cell named(Named value) {
  return only_if(name(value) != "unknown", name(value));
}

inline Cell sequence_number(const Op& op) {
  return only_if((op.flags & format::kUnnumbered) == 0, whole(op.seq));
}

}  // namespace collsight::cells
