#!/usr/bin/env bash
# old_glibc.sh LIB: with environment.yml's environment active, runs the plugins in LIB under its glibc 2.28.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
lib=$(realpath "$1")
old=${CONDA_BUILD_SYSROOT:?activate the environment first}
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"

fail() { echo "$*" >&2 && exit 1; }
loaders=("$old"/lib64/ld-linux-*.so.?)
on_old_glibc() { "${loaders[0]}" --inhibit-cache --library-path "$old/lib64:$old/usr/lib64" "$@"; }

# It plays NCCL's part, and has no C++ runtime to share with a plugin.
"$CXX" -std=c++20 -I "$root/src" -I "$root/tests" -o replay "$root"/tests/probes/nccl/tools/{capture,replay}.cpp \
  "$root/src/probes/nccl/any_plugin.cpp" -static-libstdc++ -static-libgcc -pthread -ldl
cat >load.c <<'END'
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>
int main(int count, char** words) {
  const void* library = dlopen(words[count - 1], RTLD_NOW);
  printf("glibc %s: %s\n", gnu_get_libc_version(), library ? "loaded" : dlerror());
}
END
"$CC" -o load load.c -ldl

for plugin in "$lib"/*.so; do
  said=$(on_old_glibc ./load "$plugin")
  echo "${plugin##*/}: $said"
  [[ $said == 'glibc 2.28: loaded' ]] || exit 1
  if readelf --dynamic "$plugin" | grep -E 'libstdc\+\+|libgcc_s'; then fail "It needs the job's C++ runtime."; fi
done

COLLSIGHT_DIR=run NCCL_PROFILER_PLUGIN=$lib/libnccl-profiler-collsight.so COLLSIGHT_LEVEL=steps \
  LD_PRELOAD=$lib/libcollsight-socket.so on_old_glibc ./replay 5 "$root"/tests/fixtures/callbacks/collectives.[01].txt
grep -qa comm_end run/*.nccl.*.collsight || fail "The profiler plugin recorded nothing."
echo "The profiler plugin recorded a replay, with the socket probe preloaded."
