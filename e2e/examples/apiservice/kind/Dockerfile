# Build it in the repository's root, after "make bin/sample-apiserver":
#   docker build -t sample-apiserver:dev -f e2e/examples/apiservice/kind/Dockerfile bin
FROM scratch
COPY sample-apiserver /
ENTRYPOINT ["/sample-apiserver"]
