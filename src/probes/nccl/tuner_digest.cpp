#include "probes/nccl/tuner_digest.hpp"

#include <dlfcn.h>

#include "probes/tuner/entry.hpp"
#include "probes/writer/environment.hpp"

namespace collsight::nccl {

std::string tuner_digest() {
  std::string name = record::variable("NCCL_TUNER_PLUGIN");
  if (name == "collsight") name = tuner::kPluginFile;
  if (!name.ends_with(tuner::kPluginFile)) return {};
  // NCCL loads its tuner just after its profiler. Waiting for that would leave a rank that ends early
  // without the fact, and so looking different from the others.
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  std::array<char, 17> text{};
  if (const void* entry = ::dlsym(library, tuner::kEntryName))
    static_cast<const tuner::TunerExports*>(entry)->digest(&text);
  ::dlclose(library);
  return text.data();
}

}  // namespace collsight::nccl
