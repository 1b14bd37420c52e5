#!/bin/sh
# Writes an archive of the three programs for each system into dist/, with their checksums.
set -eu
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty)}
rm -rf dist
for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	name=seckill_${version}_${target%/*}_${target#*/}
	CGO_ENABLED=0 GOWORK=off GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -o "dist/$name/" \
		-ldflags "-s -w -X github.com/seckill-go/seckill/internal/program.release=$version" ./services/...
	cp LICENSE README.md CHANGELOG.md examples/sale.yaml "dist/$name/"
	tar -czf "dist/$name.tar.gz" -C dist "$name"
	rm -r "dist/$name"
done
cd dist
shasum -a 256 -- *.tar.gz | tee SHA256SUMS
