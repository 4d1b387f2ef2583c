# shellcheck shell=bash disable=SC2154 # setup.sh sets root
# Finds or installs py-spy, with which `record` takes the stacks of the tests' ranks. Source setup.sh first.

# Puts py-spy on the PATH, if there is one to be had. Debian has no package of it.
need_py_spy() {
  if command -v py-spy >/dev/null; then return; fi
  local prefix=$root/build-py-spy
  if [[ ! -d $prefix ]]; then
    if command -v micromamba >/dev/null; then
      quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge py-spy
    else
      quietly python3 -m pip install --target "$prefix" py-spy
    fi || rm -rf "$prefix"
  fi
  if [[ -x $prefix/bin/py-spy ]]; then
    export PATH=$PATH:$prefix/bin
  else
    say "No py-spy, which takes micromamba or pip to install: the tests that need it will be skipped."
  fi
}
