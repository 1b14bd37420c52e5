# One image with the three programs. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t seckill .
FROM golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN go build -trimpath -ldflags "-s -w -X github.com/seckill-go/seckill/internal/program.release=$VERSION" -o /out/ ./services/...

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
EXPOSE 8080 8081 8082
CMD ["seckill", "serve"]
