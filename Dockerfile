# Any image with Python 3.11 or later, as python3, its venv module, and libstdc++.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
# pip lives in an environment of its own, which stays behind in this stage.
RUN python3 -m venv /installer && python3 -m venv --without-pip /opt/leadline
COPY requirements/runtime.txt .
RUN /installer/bin/pip --python /opt/leadline/bin/python3 \
    install --no-cache-dir --no-compile --no-deps --requirement runtime.txt
COPY pyproject.toml README.md ./
COPY charts charts
COPY examples examples
COPY controller controller
# The root file system is read-only in a pod, so bytecode that is missing here would be compiled
# at every start. Hashes keep it valid when a builder or a registry rewrites timestamps.
RUN /installer/bin/pip wheel --no-cache-dir --no-deps --wheel-dir dist . \
 && /installer/bin/pip --python /opt/leadline/bin/python3 install --no-compile --no-deps dist/*.whl \
 && python3 -m compileall -q --invalidation-mode checked-hash /opt/leadline/lib

FROM ${BASE_IMAGE}
# Python's official images ship the standard library without bytecode.
RUN python3 -c "import compileall, re, sysconfig; compileall.compile_dir( \
    sysconfig.get_path('stdlib'), quiet=2, rx=re.compile('/(tests?|site-packages|idlelib)/'))"
COPY --from=build /opt/leadline /opt/leadline
# PIP_PYTHON makes the base image's pip install next to Leadline, in an image built from this one.
ENV PATH=/opt/leadline/bin:$PATH PIP_PYTHON=/opt/leadline/bin/python3 PYTHONUNBUFFERED=1
# A base image that lacks a system library fails here, and not in a pod.
RUN python3 -c "import cryptography.x509, pycurl, re2, uvloop"
# Your own operator goes here: FROM leadline:VERSION, then COPY your_operator.py .
WORKDIR /app
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["leadline"]
CMD ["run"]
