#include "contender.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace collsight::benchmark {
namespace {

namespace fs = std::filesystem;

void log_nothing(int /*level*/, unsigned long /*flags*/, const char* /*file*/, int /*line*/,
                 const char* /*format*/, ...) {}

}  // namespace

void* load_copy(const fs::path& library, const fs::path& copy) {
  fs::copy_file(library, copy);
  void* handle = ::dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Error("{}: {}", library.string(), ::dlerror());
  return handle;
}

Contender::Contender(const std::string& description) {
  for (const std::string_view part : split(description, ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos) {
      throw Error("\"{}\": expected NAME=PLUGIN[,VARIABLE=VALUE]...", description);
    }
    std::string value(part.substr(equals + 1));
    if (const std::size_t mark = value.find("{}"); mark != std::string::npos)
      value.replace(mark, 2, output());
    variables_.emplace_back(part.substr(0, equals), value);
  }
  const auto [name, path] = variables_.at(0);
  variables_.erase(variables_.begin());
  name_ = name;
  fs::create_directory(output());
  library_ = load_copy(path, folder_.path() / "plugin.so");
  plugin_ = static_cast<const nccl::PluginV5*>(::dlsym(library_, "ncclProfiler_v5"));
  if (plugin_ == nullptr) throw Error("{}: has no ncclProfiler_v5", path);
}

Bytes Contender::output_bytes() const {
  Bytes bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(output())) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

std::string Contender::setting(const std::string& variable) const {
  for (const auto& [name, value] : variables_) {
    if (name == variable) return value;
  }
  return {};
}

void* Contender::init(const nccl::InitArguments& comm) const {
  for (const auto& [name, value] : variables_) ::setenv(name.c_str(), value.c_str(), 1);
  void* context = nullptr;
  const int error = plugin_->init(&context, comm.id, comm.mask, "benchmark", comm.nodes, comm.ranks,
                                  comm.rank, log_nothing);
  if (error != 0 || *comm.mask == 0) throw Error("{}: its init failed, or it asks for no events", name_);
  return context;
}

void Contender::finish(const std::vector<void*>& contexts) {
  for (void* context : contexts) plugin_->finalize(context);
  ::dlclose(library_);
}

std::string collsight_at(const std::string& level) {
  return fmt::format("{0}={1},COLLSIGHT_DIR={{}},COLLSIGHT_LEVEL={0}", level,
                     installed_path("lib/libnccl-profiler-collsight.so").string());
}

}  // namespace collsight::benchmark
