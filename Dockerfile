FROM python:3.14-slim

# Compose runs the containers as the owner of the workspace's folder, who has no home here.
ENV CXREVAL_WORKSPACE=/workspace HOME=/tmp PYTHONUNBUFFERED=1

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[pacs,postgres,s3]" \
    && install -d -o 1000 -g 1000 /workspace

USER 1000:1000
WORKDIR /workspace
EXPOSE 8470
ENTRYPOINT ["cxreval"]
CMD ["--help"]
