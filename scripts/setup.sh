# shellcheck shell=bash
# What the scripts share: installing packages and building. All of it prints to stderr, which leaves stdout to
# the command that follows.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

# Shows a command's output only if it fails.
quietly() {
  local log status=0
  log=$(mktemp)
  "$@" >"$log" 2>&1 </dev/null || status=$?
  if ((status != 0)); then tail -n 80 "$log" >&2; fi
  rm -f "$log"
  return "$status"
}

as_root() {
  if (($(id -u) == 0)); then "$@"; else sudo "$@"; fi
}

# sudo may ask for a password, which must happen before any output is hidden.
can_install() {
  command -v apt-get >/dev/null && { (($(id -u) == 0)) || { command -v sudo >/dev/null && sudo true; }; }
}

apt_install() {
  # One unreachable source fails the update, though the others may have all that is needed.
  quietly as_root apt-get update || true
  # A new cloud machine updates itself for its first minutes, and holds the lock meanwhile.
  quietly as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# Installs those of the Debian packages that are missing. Where it may not, it goes on: on a cluster, the same
# tools often come from modules.
need_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return; fi
  if can_install; then
    say "Installing ${missing[*]}"
    apt_install "${missing[@]}"
  else
    say "Installing takes apt-get and root or sudo. Trying to go on without: ${missing[*]}"
  fi
}

need_build_packages() {
  need_packages cmake ninja-build g++ libsimdjson-dev libarchive-dev zlib1g-dev libre2-dev \
    libcli11-dev libfmt-dev nlohmann-json3-dev libopenmpi-dev openmpi-bin \
    libsqlite3-dev libtomlplusplus-dev "$@"
}

need_test_packages() {
  need_build_packages libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev procps sqlite3 xz-utils zstd \
    bzip2 zip iproute2 python3
}

# A build/ that is already configured keeps its settings.
configure() { [[ -f $root/build/build.ninja ]] || quietly cmake -S "$root" --preset default; }

# build FOLDER [TARGET...]: a terminal gets Ninja's one line of progress, a log gets only failures.
build() {
  local command=(ninja -C "$root/$1" -j "$(nproc)" "${@:2}")
  if [[ -t 2 ]]; then "${command[@]}" >&2; else quietly "${command[@]}"; fi
}

# run_tests FOLDER [OPTION...]: prints the failures and ctest's closing lines, without two lines for each pass.
run_tests() {
  local command=(ctest --test-dir "$root/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}")
  if [[ -t 1 ]]; then
    "${command[@]}" --progress
  else
    "${command[@]}" | sed -uE '/^ +Start +[0-9]+: /d; /^ *[0-9]+\/[0-9]+ Test +#.* Passed /d'
  fi
}
