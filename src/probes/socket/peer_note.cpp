#include "probes/socket/peer_note.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "probes/writer/warning.hpp"

namespace collsight::socket_probe {
namespace {

std::string note_path(const std::string& folder, int rank, const std::string& near, const std::string& far) {
  return folder + "/.rank" + std::to_string(rank) + "@" + near + "@" + far;
}

}  // namespace

PeerNote::PeerNote(const std::string& folder, int rank, const Ends& ends)
    : path_(note_path(folder, rank, ends.local, ends.remote)) {
  const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
  if (file >= 0) {
    ::close(file);
  } else {
    record::warn_once("peer note", "cannot write in " + folder + ", so calls to rank " +
                                       std::to_string(rank) +
                                       " may go undelayed; set COLLSIGHT_DIR to a writable folder");
  }
}

PeerNote::~PeerNote() { ::unlink(path_.c_str()); }

bool PeerNote::names_remote(const std::string& folder, int rank, const Ends& ends) {
  return ::access(note_path(folder, rank, ends.remote, ends.local).c_str(), F_OK) == 0;
}

}  // namespace collsight::socket_probe
