# A user's own operator with a dependency, built as docs/install.md describes.
FROM localhost/leadline:e2e
USER root
RUN pip install --no-cache-dir iniconfig && python3 -c "import iniconfig, controller"
USER 65532:65532
COPY widget.py .
