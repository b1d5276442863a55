# Run `make image-files` first; `make up` does.
FROM scratch

# /bin/raftid, and an empty /data from which a new volume takes its owner.
COPY --chown=65532:65532 bin/image/ /
USER 65532:65532

ENV RAFTID_DATA_DIR=/data \
    RAFTID_HTTP=0.0.0.0:7701 \
    RAFTID_PEER=0.0.0.0:7801
VOLUME /data
EXPOSE 7701 7801 7601
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["/bin/raftid", "health"]

ENTRYPOINT ["/bin/raftid"]
CMD ["serve"]
