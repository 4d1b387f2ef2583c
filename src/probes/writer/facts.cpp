#include "probes/writer/facts.hpp"

#include <array>

#include "probes/format/records.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::record {

void Facts::write(std::uint32_t id, const Fact& fact) {
  struct {
    format::FactPiece head;
    std::array<char, (format::kMostRecordWords - 1) * sizeof(format::Word) - sizeof(format::FactPiece)> text;
  } piece{};
  for (std::size_t offset = 0; offset < fact.bytes.size(); offset += piece.text.size()) {
    piece.text.fill('\0');
    const std::size_t bytes = fact.bytes.copy(piece.text.data(), piece.text.size(), offset);
    piece.head = {id, static_cast<std::uint32_t>(fact.bytes.size()), static_cast<std::uint32_t>(offset),
                  static_cast<std::uint32_t>(bytes), fact.ticks};
    append_bytes(format::FactPiece::kType, &piece,
                 sizeof(piece.head) + format::words_for(bytes) * sizeof(format::Word), ticks());
  }
}

void Facts::state(std::uint32_t id, const format::Fields& fields, bool standing) {
  const Fact fact{ticks(), format::encode(fields).substr(0, format::kMostFactBytes)};
  if (standing) {
    const std::scoped_lock lock(mutex_);
    standing_.emplace(id, fact);
  }
  write(id, fact);
}

void Facts::retract(std::uint32_t id) {
  const std::scoped_lock lock(mutex_);
  standing_.erase(id);
}

void Facts::repeat_standing() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, fact] : standing_) write(id, fact);
}

}  // namespace collsight::record
