# From the top of the checkout: docker build -f deploy/Dockerfile -t understudy .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN GOARCH=$TARGETARCH make install VERSION=$VERSION DESTDIR=/out

# Not scratch: fencers, hooks and zookeeper-env.sh run in bash, and probes use curl.
FROM debian:13-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/*
# The user of Apache's Hadoop image. A controller needs its NameNode's id, and its name to be the HDFS superuser.
ARG UID=1000
ARG USER_NAME=hadoop
RUN useradd --uid $UID --create-home $USER_NAME
COPY --from=build /out/usr/local/bin/ /usr/local/bin/
USER $UID
ENV HADOOP_CONF_DIR=/etc/hadoop/conf
CMD ["zkfc", "start"]
