// A program for the socket probe to be preloaded into. Its argument names what it does; it fails if a call
// does not behave as it would without the probe.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "loopback.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration)
extern "C" ssize_t __recv_chk(int, void*, size_t, size_t, int);
extern "C" ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)

namespace {

using collsight::test::Link;
using namespace std::chrono_literals;

template <class Function>
Function* find(const char* name, void* library = RTLD_DEFAULT) {
  void* function = ::dlsym(library, name);
  REQUIRE(function != nullptr);
  return reinterpret_cast<Function*>(function);
}

void set_rank(int rank) { find<void(int)>("collsight_socket_rank")(rank); }
int set_delay(const char* spec) { return find<int(const char*)>("collsight_socket_delay")(spec); }

void put(int descriptor, ssize_t bytes) {
  REQUIRE(::send(descriptor, std::string(bytes, 'x').data(), bytes, 0) == bytes);
}

void take(int descriptor, ssize_t bytes) {
  std::string data(bytes, ' ');
  REQUIRE(::recv(descriptor, data.data(), bytes, MSG_WAITALL) == bytes && data == std::string(bytes, 'x'));
}

void pass(const Link& link, ssize_t bytes) {
  put(link.near, bytes);
  take(link.far, bytes);
}

void every_form() {
  const Link link;
  std::array<char, 10> data{};
  std::array<iovec, 2> parts{{{data.data(), 4}, {&data[4], 6}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  errno = EDOM;
  put(link.near, 30);
  REQUIRE(errno == EDOM);
  REQUIRE(::sendto(link.near, data.data(), 10, 0, nullptr, 0) == 10);
  REQUIRE(::sendmsg(link.near, &message, 0) == 10);
  REQUIRE(::writev(link.near, parts.data(), 2) == 10);
  REQUIRE(::recv(link.far, data.data(), 10, MSG_PEEK) == 10);
  take(link.far, 10);
  REQUIRE(::recvfrom(link.far, data.data(), 10, 0, nullptr, nullptr) == 10);
  REQUIRE(::recvmsg(link.far, &message, 0) == 10);
  REQUIRE(::readv(link.far, parts.data(), 2) == 10);
  REQUIRE(__recv_chk(link.far, data.data(), 10, 10, 0) == 10);
  REQUIRE(__recvfrom_chk(link.far, data.data(), 10, 10, 0, nullptr, nullptr) == 10);
  REQUIRE(errno == EDOM);
  REQUIRE(::recv(link.far, data.data(), 10, MSG_DONTWAIT) == -1 && errno == EAGAIN);
  REQUIRE(::send(-1, data.data(), 10, 0) == -1 && errno == EBADF);
}

void partial() {
  const Link link;
  const std::string data(64 << 20, 'x');
  const ssize_t sent = ::send(link.near, data.data(), data.size(), MSG_DONTWAIT);
  REQUIRE(sent > 0 && sent < std::ssize(data));
  take(link.far, sent);
  std::printf("%zd", sent);
}

void waits() {
  const Link link;
  pass(link, 1);
  std::array<pollfd, 2> both{{{link.far, POLLIN}, {link.near, POLLIN}}};
  REQUIRE(::poll(both.data(), 1, 20) == 0);
  REQUIRE(::poll(both.data(), 2, 30) == 0);
  epoll_event event{};
  REQUIRE(::epoll_wait(::epoll_create1(0), &event, 1, 40) == 0);
  int unread = -1;
  REQUIRE(::ioctl(link.far, FIONREAD, &unread) == 0 && unread == 0);
  const timespec length{0, 10'000'000};
  REQUIRE(::usleep(10'000) + ::nanosleep(&length, nullptr) +
              ::clock_nanosleep(CLOCK_MONOTONIC, 0, &length, nullptr) ==
          0);
}

void no_tcp() {
  std::array<int, 2> pair{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()) == 0);
  put(pair[0], 5);
  take(pair[1], 5);
  const Link unused;
  ::usleep(1000);
}

/// One descriptor is in turn two connections, a third through dup2, and a file.
void reuse() {
  // Far above any that the probe's own threads may take meanwhile.
  constexpr int kDescriptor = 500;
  const std::array<Link, 3> links;
  REQUIRE(::fcntl(links[0].near, F_DUPFD, kDescriptor) == kDescriptor);
  put(kDescriptor, 1);
  ::close(kDescriptor);
  REQUIRE(::fcntl(links[1].near, F_DUPFD, kDescriptor) == kDescriptor);
  put(kDescriptor, 20);
  REQUIRE(::dup2(links[2].near, kDescriptor) == kDescriptor);
  put(kDescriptor, 300);
  REQUIRE(::dup2(::open("/dev/null", O_WRONLY), kDescriptor) == kDescriptor);
  std::array<char, 4000> data{};
  const iovec part{data.data(), data.size()};
  REQUIRE(::writev(kDescriptor, &part, 1) == 4000);
}

void forks() {
  const Link link;
  pass(link, 1);
  const pid_t child = ::fork();
  if (child == 0) {
    put(link.near, 20);
    std::exit(0);
  }
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child && status == 0);
  take(link.far, 20);
  pass(link, 300);
}

/// Threads that spin on a connection, block on one, and wait for one, all through a copy of "NCCL".
void hang() {
  void* nccl = ::dlopen("./copy", RTLD_NOW);
  auto* nccl_recv = find<ssize_t(int, int)>("stand_in_recv", nccl);
  const Link spun;
  const Link blocked;
  put(spun.far, 1);
  const std::jthread spinner([&] {
    while (nccl_recv(spun.far, MSG_DONTWAIT) < 0) std::this_thread::yield();
  });
  const std::jthread blocker([&] { nccl_recv(blocked.far, 0); });
  find<int(int)>("stand_in_accept", nccl)(collsight::test::listen_on_loopback());
}

void cancel() {
  static const Link kLink;
  static std::atomic<bool> unwound{false};
  struct Witness {
    ~Witness() { unwound = true; }
  };
  set_rank(1);
  pthread_t thread{};
  const auto wait_for_ever = [](void*) -> void* {
    const Witness witness;
    pass(kLink, 7);
    take(kLink.far, 1);
    return nullptr;
  };
  REQUIRE(::pthread_create(&thread, nullptr, wait_for_ever, nullptr) == 0);
  pass(Link(), 1);
  std::this_thread::sleep_for(300ms);
  void* result = nullptr;
  REQUIRE(::pthread_cancel(thread) == 0 && ::pthread_join(thread, &result) == 0);
  REQUIRE(result == PTHREAD_CANCELED && unwound);
}

/// A handler sends on the connection on which the interrupted code is sending. Prints the bytes sent.
void signals() {
  static const Link kLink;
  static std::atomic<int> handled{0};
  pass(kLink, 1);
  struct sigaction action {};
  action.sa_handler = [](int) {
    const int error = errno;
    if (::send(kLink.near, "x", 1, MSG_DONTWAIT) == 1) ++handled;
    errno = error;
  };
  ::sigaction(SIGALRM, &action, nullptr);
  ::ualarm(200, 200);
  char byte = 0;
  REQUIRE(::recv(kLink.near, &byte, 1, 0) == -1 && errno == EINTR);
  int sent = 1;
  while (handled < 1000) sent += static_cast<int>(::send(kLink.near, "x", 1, MSG_DONTWAIT) == 1);
  ::ualarm(0, 0);
  std::printf("%d", sent + handled);
}

/// Waves of short-lived threads, each with a connection of its own and a shared one.
void crowd() {
  const Link shared;
  for (int wave = 0; wave < 10; ++wave) {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Link own;
        for (int turn = 0; turn < 200; ++turn) pass(own, 3);
        pass(shared, 1);
        std::this_thread::sleep_for(15ms);
      });
    }
  }
}

/// Ranks 0, 1 and 2 as threads. A thread that rank 0 starts sends 100 bytes to rank 1 and 200 to rank 2.
void thread_ranks() {
  const Link to_one;
  const Link to_two;
  const auto as_rank = [](int rank, auto work) {
    std::jthread([&] {
      set_rank(rank);
      std::jthread(work).join();
    }).join();
  };
  as_rank(1, [&] { put(to_one.far, 1); });
  as_rank(2, [&] { put(to_two.far, 2); });
  as_rank(0, [&] {
    put(to_one.near, 100);
    put(to_two.near, 200);
  });
}

void sizes() {
  const Link link;
  for (const int bytes : {10, 1000, 1000}) pass(link, bytes);
  char byte = 0;
  REQUIRE(::recv(link.far, &byte, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
}

/// Passes bytes until a file named stop appears.
void steady() {
  const Link link;
  while (::access("stop", F_OK) != 0) {
    pass(link, 1);
    std::this_thread::sleep_for(10ms);
  }
}

void change_delay() {
  const Link link;
  pass(link, 1);
  REQUIRE(set_delay("us=2000,calls=send") == 0);
  pass(link, 1);
  REQUIRE(set_delay("us=soon") != 0);
  pass(link, 1);
  REQUIRE(set_delay("") == 0);
  pass(link, 1);
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> scenarios{{"every_form", every_form},
                                                    {"partial", partial},
                                                    {"waits", waits},
                                                    {"no_tcp", no_tcp},
                                                    {"reuse", reuse},
                                                    {"forks", forks},
                                                    {"hang", hang},
                                                    {"cancel", cancel},
                                                    {"signals", signals},
                                                    {"crowd", crowd},
                                                    {"thread_ranks", thread_ranks},
                                                    {"sizes", sizes},
                                                    {"steady", steady},
                                                    {"change_delay", change_delay}};
  REQUIRE(count == 2 && scenarios.contains(arguments[1]));
  scenarios.at(arguments[1])();
}
