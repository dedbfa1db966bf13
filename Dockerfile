FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /root/image/pgch ./cmd/pgch && mkdir -m 700 /root/image/data /root/image/tmp

FROM scratch
# url() and s3() check servers against these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /root/image/ /
USER 65532:65532
ENV PGCH_DATA=/data PGCH_LISTEN=0.0.0.0:5433 PGCH_HTTP=0.0.0.0:8123
VOLUME /data
EXPOSE 5433 8123
ENTRYPOINT ["/pgch"]
CMD ["serve"]
