// How a delay with `peer=` learns which connections lead to a rank in another process: that rank leaves an
// empty file in the recording's folder for each of its ends.
#pragma once

#include <string>

#include "probes/socket/ends.hpp"

namespace collsight::socket_probe {

class PeerNote {
 public:
  /// Says that `rank` holds the local one of `ends`, for as long as this object lives.
  PeerNote(const std::string& folder, int rank, const Ends& ends);
  PeerNote(const PeerNote&) = delete;
  PeerNote& operator=(const PeerNote&) = delete;
  ~PeerNote();

  /// Whether `rank` has said that it holds the remote one of `ends`.
  static bool names_remote(const std::string& folder, int rank, const Ends& ends);

 private:
  std::string path_;
};

}  // namespace collsight::socket_probe
