# From the top of the repository: docker build --file deploy/docker/Dockerfile --tag vitrail:local .
# With --build-arg SUBJECT_MODEL=NAME, the image holds that model and searches by subject.
FROM python:3.13-slim AS build
ARG SUBJECT_MODEL
COPY . /source
RUN python -m venv --without-pip /opt/vitrail \
 && pip --python /opt/vitrail/bin/python install --no-cache-dir --constraint /source/constraints.txt \
    "/source${SUBJECT_MODEL:+[subject]}"

FROM python:3.13-slim
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home vitrail \
 && install --directory --owner=vitrail --group=vitrail --mode=700 /secrets /images /var/cache/vitrail
COPY --from=build /opt/vitrail /opt/vitrail
COPY --chown=10001:10001 deploy/docker/*.py /opt/deploy/
ENV PATH=/opt/vitrail/bin:$PATH NUMBA_CACHE_DIR=/var/cache/vitrail PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/vitrail
# This compiles for the builder's processor. On another kind, a container compiles again as it starts.
RUN python -c "from vitrail_web.app import warm_up; warm_up()"
ARG SUBJECT_MODEL
ENV VITRAIL_SUBJECT_MODEL=$SUBJECT_MODEL
RUN if [ -n "$SUBJECT_MODEL" ]; then vitrail subject download; fi
EXPOSE 8000
CMD ["vitrail", "--help"]
