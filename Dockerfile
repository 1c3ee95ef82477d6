FROM debian:12-slim AS build
WORKDIR /source
COPY tools/setup.sh tools/
RUN tools/setup.sh build image
COPY . .
RUN make build && packaging/image-root.sh build/muster /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/muster"]
