# scripts/image/assemble says what goes into the image. `npm run image` builds the same one with no container engine.
ARG BUILDER=mambaorg/micromamba:debian12-slim

FROM ${BUILDER} AS build
USER root
WORKDIR /source
COPY . .
RUN apt-get update && scripts/image/assemble /image

# scripts/image/build.js reads this stage too.
FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin:/usr/bin NODE_ENV=production
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080 50051
ENTRYPOINT ["lazaret"]
CMD ["serve"]
