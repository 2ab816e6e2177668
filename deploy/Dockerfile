# From the project's folder: docker build -f deploy/Dockerfile -t mensajero .
FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/mensajero ./cmd/server
RUN mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/mensajero /usr/local/bin/mensajero
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
ENV PATH=/usr/local/bin
ENV MENSAJERO_LISTEN=0.0.0.0:8080
ENV MENSAJERO_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=15s CMD ["mensajero", "health"]
ENTRYPOINT ["mensajero"]
