# `make dist` runs nfpm on this, with STAGE as scripts/stage leaves it.
name: understudy
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The Understudy project
description: |
  Failover controller, JournalNode and ZooKeeper server for HDFS
  Understudy replaces everything around the NameNodes in an HDFS HA cluster.
  Installing it starts nothing and changes none of Hadoop's files.
depends: [bash]
contents:
  - {src: "${STAGE}/bin/*", dst: /usr/bin/, expand: true}
  - {src: "${STAGE}/lib/systemd/system/*", dst: /usr/lib/systemd/system/, expand: true}
  - {src: "${STAGE}/share/bash-completion/completions/*", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${STAGE}/share/zsh/site-functions/*", dst: /usr/share/zsh/vendor-completions/, expand: true, packager: deb}
  - {src: "${STAGE}/share/zsh/site-functions/*", dst: /usr/share/zsh/site-functions/, expand: true, packager: rpm}
  - {src: "${STAGE}/share/understudy", dst: /usr/share/understudy, type: tree, expand: true}
  - {src: "${STAGE}/share/doc/understudy", dst: /usr/share/doc/understudy, type: tree, expand: true}
scripts:
  postinstall: deploy/package/reload
  postremove: deploy/package/reload
