#!/bin/sh
# Runs a command with Redis, MySQL and RabbitMQ on its PATH, installing them if
# need be. It takes the first of: those already on PATH; conda-forge's, in a
# cache folder; Debian's. SERVERS=conda or SERVERS=debian picks one set.
set -eu
[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }

has() { command -v "$1" >/dev/null 2>&1; }
on_path() { has redis-server && has mysqld && has rabbitmq-server && has epmd; }
fail() { echo "$*" >&2; exit 1; }

from_conda() {
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/seckill/servers
	if [ ! -e "$prefix/.complete" ]; then
		tool=$(command -v micromamba || command -v mamba || command -v conda) || return 1
		echo "Installing Redis, MySQL and RabbitMQ from conda-forge into $prefix" >&2
		rm -rf "$prefix"
		"$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
			redis-server=8 mysql-server=8.4 rabbitmq-server=4.2 >&2 || return 1
		touch "$prefix/.complete"
	fi
	PATH=$prefix/bin:$PATH
}

from_debian() {
	has apt-get || return 1
	PATH=/usr/sbin:/usr/bin:$PATH
	missing=
	has redis-server || missing="$missing redis-server"
	has mysqld || missing="$missing mariadb-server"
	has rabbitmq-server || missing="$missing rabbitmq-server"
	[ -n "$missing" ] || return 0
	sudo=
	[ "$(id -u)" = 0 ] || sudo=$(command -v sudo) || return 1
	echo "Installing Debian's packages${sudo:+ through sudo}, with their services off:$missing" >&2
	# A policy-rc.d that exits 101 keeps a service from starting now; disabling it, at boot.
	# shellcheck disable=SC2016,SC2086
	$sudo sh -euc '
		policy=/usr/sbin/policy-rc.d
		[ ! -e $policy ] || mv $policy $policy.seckill
		trap "rm -f $policy; [ ! -e $policy.seckill ] || mv $policy.seckill $policy" EXIT
		trap "exit 1" INT TERM
		printf "#!/bin/sh\nexit 101\n" >$policy && chmod +x $policy
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
		for package; do
			case $package in
			mariadb-server) units=mariadb ;;
			rabbitmq-server) units="rabbitmq-server epmd.socket epmd" ;;
			*) units=$package ;;
			esac
			systemctl disable $units >/dev/null 2>&1 || true
		done' sh $missing >&2
}

case ${SERVERS:-} in
"") on_path || from_conda || from_debian ||
	fail "Install redis-server, mysqld (MySQL or MariaDB) and rabbitmq-server, or micromamba, which fetches them." ;;
conda) from_conda || fail "SERVERS=conda needs a working micromamba, mamba or conda." ;;
debian) from_debian || fail "SERVERS=debian needs apt-get, as root or through sudo." ;;
*) fail "SERVERS must be conda or debian." ;;
esac
exec "$@"
