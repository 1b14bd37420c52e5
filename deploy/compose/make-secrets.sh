#!/bin/sh
# Makes each secret that the working folder lacks, and then runs its arguments, if any.
set -eu
umask 077
for name in admin_token jwt_secret payment_secret; do
	[ ! -s $name ] || continue
	case $name in
	payment_secret) echo "whsec_$(head -c 32 /dev/urandom | base64)" ;;
	*) head -c 32 /dev/urandom | sha256sum | cut -c1-64 ;;
	esac >$name.new
	chown 65532:65532 $name.new # the image's user
	mv $name.new $name
done
exec "$@"
