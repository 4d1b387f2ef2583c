#include "probes/cupti/buffers.hpp"

#include <cstdlib>

namespace collsight::cupti {

Buffers::Buffers() {
  free_.reserve(kMost);
  lent_.reserve(kMost);
  full_.reserve(kMost);
}

std::uint8_t* Buffers::lend() noexcept {
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) {
    // From malloc, because a tool that takes CUPTI over unnoticed is handed this buffer and may free it.
    void* made = made_ < kMost ? std::malloc(kBytes) : nullptr;
    if (made == nullptr) return nullptr;
    ++made_;
    free_.push_back(static_cast<std::uint8_t*>(made));
  }
  lent_.push_back(free_.back());
  free_.pop_back();
  last_movement_ = std::chrono::steady_clock::now();
  return lent_.back();
}

bool Buffers::take_back(std::uint8_t* buffer, std::size_t valid_bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  if (std::erase(lent_, buffer) == 0) return false;
  full_.emplace_back(buffer, valid_bytes);
  last_movement_ = std::chrono::steady_clock::now();
  return true;
}

std::optional<std::span<std::uint8_t>> Buffers::next_full() noexcept {
  const std::scoped_lock lock(mutex_);
  if (full_.empty()) return std::nullopt;
  const std::span<std::uint8_t> oldest = full_.front();
  full_.erase(full_.begin());
  return oldest;
}

void Buffers::recycle(std::uint8_t* buffer) noexcept {
  const std::scoped_lock lock(mutex_);
  free_.push_back(buffer);
}

std::chrono::nanoseconds Buffers::stalled_for() const noexcept {
  const std::scoped_lock lock(mutex_);
  return lent_.empty() ? std::chrono::nanoseconds{} : std::chrono::steady_clock::now() - last_movement_;
}

}  // namespace collsight::cupti
