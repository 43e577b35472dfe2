# Debian and not Alpine: Temporal's native worker needs glibc.
ARG BASE=node:20-bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
# The build also bundles the workflows. The image gets exactly the files of the npm package.
RUN npm run build \
  && npm pack --ignore-scripts \
  && tar -xzf lazaret-*.tgz \
  && npm prune --omit=dev --ignore-scripts \
  && mv node_modules package/

FROM ${BASE}
# The native worker reads the system's certificates, as for Temporal Cloud.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/package /opt/lazaret
RUN chmod 755 /opt/lazaret/dist/cli/main.js && ln -s /opt/lazaret/dist/cli/main.js /usr/local/bin/lazaret
ENV NODE_ENV=production
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080 50051
ENTRYPOINT ["lazaret"]
CMD ["serve"]
