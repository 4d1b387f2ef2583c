#include "probes/socket/connections.hpp"

#include <algorithm>
#include <utility>

#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::socket_probe {
namespace {

std::string note_path(const std::string& folder, int rank, const std::string& near, const std::string& far) {
  return folder + "/.rank" + std::to_string(rank) + "@" + near + "@" + far;
}

}  // namespace

void RemovePeerNote::operator()(const std::string* path) const {
  ::unlink(path->c_str());
  delete path;
}

std::uint32_t Connection::fact_for(int thread_rank) {
  if (const auto known = facts.find(thread_rank); known != facts.end()) return known->second;
  format::Fields fields{{"kind", "connection"}, {"local", ends.local}};
  if (!ends.remote.empty()) fields["remote"] = ends.remote;
  if (nccl) fields.emplace("nccl", "1");
  if (thread_rank >= 0) fields["rank"] = std::to_string(thread_rank);
  return facts[thread_rank] = record::state_fact(fields, record::Holds::until_retracted);
}

Connection* Connections::identify(int descriptor, bool nccl) {
  const std::uint64_t inode = inode_of(descriptor);
  auto known = open_.find(descriptor);
  // A socket that NCCL takes over from other code needs new facts, so it counts as a new one.
  if (known == open_.end() || known->second.inode != inode || (nccl && !known->second.nccl)) {
    std::optional<Ends> ends = ends_of(descriptor);
    if (!ends) return nullptr;
    if (known != open_.end()) retire(known->second);
    last_stamp_ = std::max<Stamp>(last_stamp_ + 1, kNotTcp + 1);
    known = open_.insert_or_assign(descriptor, Connection{last_stamp_, inode, std::move(*ends), nccl}).first;
  }
  set_stamp(descriptor, known->second.stamp);
  return &known->second;
}

void Connections::assign(Connection& connection, int rank) {
  if (connection.rank == rank) return;
  connection.rank = rank;
  update_note(connection);
}

void Connections::announce(std::optional<int> rank) {
  if (announced_ == rank) return;
  announced_ = rank;
  for (auto& [descriptor, connection] : open_) update_note(connection);
}

void Connections::update_note(Connection& connection) const {
  connection.note.reset();
  if (folder_.empty() || !announced_ || connection.rank != announced_ || connection.ends.remote.empty())
    return;
  connection.note.reset(
      new std::string(note_path(folder_, *announced_, connection.ends.local, connection.ends.remote)));
  if (record::OpenFile(*connection.note, O_WRONLY | O_CREAT | O_NOFOLLOW, 0644).get() >= 0) return;
  record::warn_once("peer note", "cannot write in " + folder_ + ", so calls to rank " +
                                     std::to_string(*announced_) +
                                     " may go undelayed; set COLLSIGHT_DIR to a writable folder");
}

bool Connections::leads_to(int descriptor, int rank) const {
  const auto known = open_.find(descriptor);
  if (known == open_.end()) return false;
  const Ends& ends = known->second.ends;
  for (const auto& [number, other] : open_) {
    if (other.ends.local == ends.remote && other.ends.remote == ends.local) return other.rank == rank;
  }
  return !folder_.empty() && ::access(note_path(folder_, rank, ends.remote, ends.local).c_str(), F_OK) == 0;
}

void Connections::retire(const Connection& connection) {
  for (const auto& [rank, fact] : connection.facts) retired_facts_.push_back(fact);
}

std::vector<std::uint32_t> Connections::sweep(bool thorough) {
  std::erase_if(open_, [&](const auto& entry) {
    const auto& [descriptor, connection] = entry;
    const bool trusted = !thorough && stamp_of(descriptor) == connection.stamp;
    if (trusted || inode_of(descriptor) == connection.inode) return false;
    invalidate(descriptor);
    retire(connection);
    return true;
  });
  return std::exchange(retired_facts_, {});
}

}  // namespace collsight::socket_probe
