// The probe's own functions, and the inheritance of a rank by new threads.
#include <pthread.h>

#include <cerrno>
#include <cstdlib>

#include "probes/socket/next.hpp"
#include "probes/socket/probe.hpp"

namespace {

using namespace collsight::socket_probe;

struct Inheritance {
  void* (*routine)(void*);
  void* argument;
  int rank;
  Running running;
};

void* inherit_and_run(void* allocated) {
  const Inheritance inheritance = *static_cast<Inheritance*>(allocated);
  std::free(allocated);
  self.rank = inheritance.rank;
  self.running = inheritance.running;
  return inheritance.routine(inheritance.argument);
}

}  // namespace

COLLSIGHT_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                    void* (*routine)(void*), void* argument) noexcept {
  const Running running = self.running == Running::job ? Running::job : Running::probe;
  if (self.rank < 0 && running == Running::job)
    return COLLSIGHT_NEXT(pthread_create)(thread, attributes, routine, argument);
  auto* inheritance = static_cast<Inheritance*>(std::malloc(sizeof(Inheritance)));
  if (inheritance == nullptr) return EAGAIN;
  *inheritance = {routine, argument, self.rank, running};
  const int error = COLLSIGHT_NEXT(pthread_create)(thread, attributes, inherit_and_run, inheritance);
  if (error != 0) std::free(inheritance);
  return error;
}

COLLSIGHT_EXPORT void collsight_socket_rank(int rank) { self.rank = rank < 0 ? -1 : rank; }

COLLSIGHT_EXPORT int collsight_socket_delay(const char* spec) { return change_delay(spec) ? 0 : 1; }

COLLSIGHT_EXPORT std::size_t collsight_socket_totals(ThreadTotals* threads, std::size_t room) {
  return read_totals(threads, room);
}
