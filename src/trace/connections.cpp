// Gives socket calls to the ranks that made them, and finds the rank at each connection's other end.
#include "base/lookup.hpp"
#include "trace/assembly.hpp"

namespace collsight {
namespace {

using format::field;

/// One end of a connection. A loopback address means something only on its own host.
using End = std::array<std::string, 3>;

End end_of(const WriterTrace& writer, std::string_view local, std::string_view remote) {
  const bool loopback = local.starts_with("127.") || local.starts_with("[::1]");
  return {std::string(local), std::string(remote), loopback ? writer.shared.host : ""};
}

struct WriterConnections {
  const WriterTrace& writer;
  const ProcessRanks& process;
  std::map<int, Rank>& ranks;

  [[nodiscard]] const format::Fields& fact(std::uint32_t connection) const {
    static const format::Fields kNone;
    const auto found = writer.connections.find(connection);
    return found == writer.connections.end() ? kNone : found->second;
  }

  [[nodiscard]] Rank* user(std::uint32_t connection, std::uint32_t thread) const {
    if (Rank* rank = process.of_thread(thread)) return rank;
    Rank* stated = value_for(ranks, number_field(fact(connection), "rank").value_or(-1));
    return stated != nullptr && stated->pid == writer.shared.pid ? stated : nullptr;
  }

  void note_users(std::map<End, int>& users) const {
    std::set<std::uint32_t> noted;
    const auto note = [&](const auto& call) {
      const Rank* rank = noted.contains(call.connection) ? nullptr : user(call.connection, call.event.thread);
      if (rank == nullptr || call.connection == 0) return;
      noted.insert(call.connection);
      const format::Fields& fields = fact(call.connection);
      users[end_of(writer, field(fields, "local"), field(fields, "remote"))] = rank->rank;
    };
    std::ranges::for_each(writer.socket_uses, note);
    std::ranges::for_each(writer.socket_moves, note);
  }

  void hand_out(const std::map<End, int>& users) const {
    std::map<std::uint32_t, std::optional<int>> peers;
    for (const auto& [id, fields] : writer.connections) {
      const auto other = users.find(end_of(writer, field(fields, "remote"), field(fields, "local")));
      peers[id] = other != users.end() ? other->second : number_field(fields, "peer");
    }
    for (auto [use, connection] : writer.socket_uses) {
      use.peer = peers[connection];
      use.from_nccl = field(fact(connection), "nccl") == "1";
      if (Rank* rank = user(connection, use.thread)) rank->socket_uses.push_back(use);
    }
    for (auto [move, connection] : writer.socket_moves) {
      move.peer = peers[connection];
      if (Rank* rank = user(connection, move.thread)) rank->socket_moves.push_back(move);
    }
  }
};

}  // namespace

void add_socket_calls(const RecordedRun& run, std::span<const ProcessRanks> processes,
                      std::map<int, Rank>& ranks) {
  std::vector<WriterConnections> all;
  for (std::size_t at = 0; at < run.size(); ++at) {
    for (const WriterTrace& writer : run[at]) all.push_back({writer, processes[at], ranks});
  }
  std::map<End, int> users;
  for (const WriterConnections& ends : all) ends.note_users(users);
  for (const WriterConnections& ends : all) ends.hand_out(users);
}

}  // namespace collsight
