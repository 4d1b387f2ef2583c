#!/usr/bin/env bash
# old_glibc.sh LIB: with environment.yml's environment active, runs the plugins in LIB under its glibc 2.28. If LIB is
# that of an installed wheel or archive, the programs beside it run too, under a root that has only that glibc.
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

# LD_PRELOAD cannot hold a path with a blank.
cp "$lib/libcollsight-socket.so" .
COLLSIGHT_DIR=run NCCL_PROFILER_PLUGIN=$lib/libnccl-profiler-collsight.so COLLSIGHT_LEVEL=steps \
  LD_PRELOAD=./libcollsight-socket.so on_old_glibc ./replay 5 "$root"/tests/fixtures/callbacks/collectives.[01].txt
grep -qa comm_end run/*.nccl.*.collsight || fail "The profiler plugin recorded nothing."
echo "The profiler plugin recorded a replay, with the socket probe preloaded."

[[ -d $lib/../libexec/collsight-libraries ]] || exit 0
mkdir -p root/{lib64,opt/bin,proc,dev,sys,tmp,stand-ins}
cp -a "$old"/lib64/{ld-*,lib{c,m,dl,rt,pthread}{-*,.so.*}} root/lib64
cp -a "$lib/../bin/collsight" root/opt/bin
cp -a "$lib/../libexec" root/opt
mkdir root/opt/lib && cp "$lib"/*collsight*.so root/opt/lib
for library in cuda:libcuda.so.1 nccl:libnccl.so.2; do
  "$CXX" -std=c++20 -shared -fPIC -I "$root/src" -o "root/stand-ins/${library#*:}" -static-libstdc++ -pthread \
    "$root/tests/workflows/check/stand_ins/${library%:*}.cpp"
done
mkdir root/tmp/late && tar -xf "$root/tests/fixtures/ddp-late-cpu.tar.gz" -C root/tmp/late
cp "$root/tests/fixtures/failed-jobs.tar.xz" root/tmp

# expect TEXT ARGUMENT...
# shellcheck disable=SC2016
expect() {
  LD_LIBRARY_PATH=/stand-ins STAND_IN_GPUS=2 STAND_IN_FOLDER=/tmp TMPDIR=/tmp unshare --map-root-user --mount bash -c '
    for folder in proc dev sys; do mount --rbind /$folder root/$folder; done
    exec unshare --root=root --wd=/tmp /opt/bin/collsight "$@"' - "${@:2}" >said 2>&1 || (($? == 1)) || fail "$(<said)"
  [[ $(<said) =~ $1 ]] || fail "collsight ${*:2}: $(<said)"
  echo "collsight ${*:2}: ran"
}
expect 'would run 2 NCCL' doctor
expect 'data correct' check -e 256
expect '^Rank 1 .* is late' why late
expect '[Rr]ank' why failed-jobs.tar.xz
expect '' export late -o late.db
grep -qa all_reduce root/tmp/late.db || fail "The database has no collective."
