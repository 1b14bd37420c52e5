#!/bin/sh
# Runs a command with Chromium, Prometheus and promtool on its PATH, which the
# tests of the pages and of the alerts need. What is missing comes from Debian.
set -eu
[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }

has() { command -v "$1" >/dev/null 2>&1; }
has_browser() { has chromium || has chromium-browser || has google-chrome; }
has_prometheus() { has prometheus && has promtool; }
fail() { echo "Install Chromium, prometheus and promtool. This script can, with apt-get, as root or through sudo." >&2; exit 1; }

cache=${XDG_CACHE_HOME:-$HOME/.cache}/seckill/prometheus
PATH=$PATH:$cache/usr/bin
has_browser && has_prometheus && exec "$@"

has apt-get || fail
sudo=
[ "$(id -u)" = 0 ] || sudo=$(command -v sudo) || fail
$sudo apt-get update -qq
if ! has_browser; then
	echo "Installing Debian's chromium${sudo:+ through sudo}" >&2
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
fi
if ! has_prometheus; then
	# Unpacked, since installing it would start a service. Newer releases package promtool apart.
	echo "Unpacking Debian's prometheus into $cache" >&2
	mkdir -p "$cache"
	for package in prometheus promtool; do
		has $package || (cd "$cache" && apt-get download -qq $package 2>/dev/null && dpkg -x ./*.deb . && rm ./*.deb) || fail
	done
fi
exec "$@"
