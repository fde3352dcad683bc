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

[ $# -gt 0 ] || set -- java mvn redis-server valkey-server openssl chromium promtool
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
apt=("${as_root[@]}" apt-get -qq)
"${apt[@]}" update
if [[ " ${missing[*]} " == *" valkey-server "* ]] && ! apt-cache show valkey-server &>/dev/null; then
  # Debian 12 has Valkey among its backports. They are named for this run only.
  suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" "Origin: Debian" | sed -n 1p)
  sources=$(mktemp --suffix .list)
  trap 'rm -f "$sources"' EXIT
  { cat /etc/apt/sources.list 2>/dev/null || true; echo "deb $mirror $suite-backports main"; } >"$sources"
  apt+=(-o "Dir::Etc::SourceList=$sources")
  "${apt[@]}" update
fi
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
