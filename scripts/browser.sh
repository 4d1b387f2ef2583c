# shellcheck shell=bash
# Finds or installs the browser in which the tests open the report. Source setup.sh first.

# Prints the path of a Chromium or Chrome. Ubuntu's own is a snap, or a stub that asks for one, and a snap
# cannot see the tests' files under /tmp.
find_browser() {
  local name path
  for name in chromium google-chrome-stable google-chrome chromium-browser; do
    path=$(command -v "$name") || continue
    if [[ $path != /snap/* ]] && ! grep -qIs /snap/bin/chromium "$path"; then
      printf '%s\n' "$path"
      return
    fi
  done
  return 1
}

install_chrome() {
  local folder status=0
  need_packages ca-certificates curl
  say "Installing Google Chrome for the report's tests: Ubuntu has Chromium only as a snap"
  folder=$(mktemp -d)
  chmod a+rx "$folder"
  # Without this file, the package adds Google's repository to the machine's sources.
  [[ -e /etc/default/google-chrome ]] || as_root tee /etc/default/google-chrome >/dev/null <<<'repo_add_once="false"'
  curl --fail --silent --show-error --location --connect-timeout 20 --output "$folder/chrome.deb" \
    https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb &&
    apt_install "$folder/chrome.deb" || status=$?
  rm -rf "$folder"
  return "$status"
}

# Sets COLLSIGHT_BROWSER, to nothing if there is no browser to be had.
need_browser() {
  if [[ -n ${COLLSIGHT_BROWSER:-} ]]; then return; fi
  if ! find_browser >/dev/null; then
    if ! grep -qsE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then
      need_packages chromium chromium-sandbox
    elif [[ $(uname -m) == x86_64 ]] && can_install; then
      install_chrome || true
    fi
  fi
  COLLSIGHT_BROWSER=$(find_browser) ||
    say "No Chromium or Chrome: the tests that open the report will be skipped. COLLSIGHT_BROWSER can name one."
  export COLLSIGHT_BROWSER
}
