#!/usr/bin/env bash
# Install the system packages behind the named programs, where they are missing.
# With no names: all that the tests run.
set -euo pipefail

package_of() {
  case $1 in
    java) echo default-jre-headless ;;
    mvn) echo maven ;;
    promtool) echo prometheus ;;
    *) echo "$1" ;;
  esac
}

[ $# -gt 0 ] || set -- java mvn redis-server openssl chromium promtool
missing=()
for program in "$@"; do
  command -v "$program" >/dev/null || missing+=("$(package_of "$program")")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "Install these with your system's package manager (Java must be 17 or later): ${missing[*]}" >&2
  exit 1
fi
echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
