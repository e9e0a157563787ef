#!/bin/sh
# Install the system libraries that are missing, or name the one command that does.
set -eu

if ! command -v dpkg >/dev/null; then
    .venv/bin/python -c "import weasyprint, lightgbm" >/dev/null 2>&1 && exit 0
    echo "Pango and an OpenMP runtime are needed. On macOS: brew install pango libomp" >&2
    exit 1
fi

wanted="libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-liberation libgomp1"
if [ "${1:-}" = --with-browser ] && ! command -v chromium chromium-browser >/dev/null && ! command -v google-chrome >/dev/null; then
    wanted="$wanted chromium"
fi
missing=""
for package in $wanted; do
    dpkg -s "$package" 2>/dev/null | grep -q "ok installed" || missing="$missing $package"
done
[ -z "$missing" ] && exit 0

if [ "$(id -u)" != 0 ]; then
    echo "System packages are missing. Run: sudo apt-get install$missing" >&2
    exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
