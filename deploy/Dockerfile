# From the repository's root: docker build --file deploy/Dockerfile --tag REPOSITORY:0.1.0 .

FROM debian:12-slim AS build
WORKDIR /berth
COPY CMakeLists.txt CMakePresets.json ./
COPY cmake cmake
COPY scripts/build scripts/install-packages scripts/
COPY src src
RUN scripts/build release && strip build/release/bin/berth build/release/bin/berth-live

FROM debian:12-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      ca-certificates libabsl20220623 libcpp-httplib0.11 libcsv3 libcurl4 libfmt9 \
      libmimalloc2.0 libprometheus-cpp-core1.0 libre2-9 libsimdjson14 libspdlog1.10 libstdc++6 \
      libtbb12 libyaml-0-2 libyaml-cpp0.7 zlib1g \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /berth/build/release/bin/berth /berth/build/release/bin/berth-live /usr/local/bin/
# A number, since only then can the kubelet tell that it is not root.
USER 65532:65532
# Fails the build if a library is missing.
RUN ["berth", "serve", "--help"]
EXPOSE 9464
ENTRYPOINT ["berth"]
CMD ["serve", "--help"]
